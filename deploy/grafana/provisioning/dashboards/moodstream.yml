apiVersion: 1
providers:
  - name: moodstream
    type: file
    options: {path: /etc/grafana/dashboards}
