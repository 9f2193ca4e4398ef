apiVersion: 1
datasources:
  - name: Store
    uid: store
    type: grafana-postgresql-datasource
    url: postgres:5432
    user: moodstream
    jsonData: {database: moodstream, sslmode: disable}
    secureJsonData:
      password: $STORE_PASSWORD
