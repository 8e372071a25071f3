global:
  scrape_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  # Any replica reports for all, so one target is enough.
  - job_name: outfitter
    authorization: {credentials_file: /run/secrets/prometheus_key}
    static_configs: [{targets: ["head:8000"]}]
