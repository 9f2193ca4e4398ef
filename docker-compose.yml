# One machine, reachable from itself alone. See docs/deployment.md.
name: moodstream

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

services:
  kafka:
    <<: *service
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 6
      KAFKA_MESSAGE_MAX_BYTES: 17825792
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 30s
      timeout: 20s
      start_period: 60s

  redis:
    <<: *service
    image: redis:7.4-alpine
    # Only a cache, so nothing is saved.
    command: [redis-server, --save, "", --maxmemory, 512mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s

  postgres:
    <<: *service
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: moodstream
      POSTGRES_PASSWORD: &store-password ${STORE_PASSWORD:-${GRAFANA_ADMIN_PASSWORD}}
    ports: ["127.0.0.1:5433:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -U, moodstream]
      interval: 10s

  worker:
    <<: *service
    build: .
    init: true
    environment:
      <<: &shared
        MOODSTREAM_BROKERS: kafka:19092
        MOODSTREAM_STORE: postgresql://moodstream@postgres/moodstream
        PGPASSWORD: *store-password
      MOODSTREAM_APP_URL: ${MOODSTREAM_APP_URL:-http://127.0.0.1:8400}
      MOODSTREAM_REDIS_URL: redis://redis:6379/0
      MOODSTREAM_TERMS: ${MOODSTREAM_TERMS:-}
      MOODSTREAM_NOTIFY: ${MOODSTREAM_NOTIFY:-}
      MOODSTREAM_THREADS: ${MOODSTREAM_THREADS:-0}
      MOODSTREAM_VIDEO_MODEL: ${MOODSTREAM_VIDEO_MODEL:-shipped}
    volumes: ["models:/home/moodstream/.cache"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_started}
      postgres: {condition: service_started}

  app:
    <<: *service
    build: .
    init: true
    command: [serve]
    environment:
      <<: *shared
      MOODSTREAM_HTTP: 0.0.0.0:8400
      MOODSTREAM_TOKEN: ${MOODSTREAM_TOKEN:-${GRAFANA_ADMIN_PASSWORD}}
    ports: ["127.0.0.1:8400:8400"]
    volumes: ["models:/home/moodstream/.cache"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/healthz')"]
      interval: 15s
    depends_on:
      postgres: {condition: service_healthy}

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 15s

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?choose a password for Grafana's admin}
      STORE_PASSWORD: *store-password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/moodstream.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 15s
    depends_on: [prometheus, postgres]

volumes:
  kafka:
  models:
  postgres:
  prometheus:
  grafana:
