global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: moodstream
    # Docker's DNS lists every container of a scaled service.
    dns_sd_configs:
      - {names: [worker], type: A, port: 9464, refresh_interval: 15s}
