# For deploy/compose.yaml. A folder service needs only a job like the last one, with its own address.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: radar-qc-workers
    authorization: {credentials_file: /run/secrets/radar_qc_token}
    dns_sd_configs:
      - {names: [worker], type: A, port: 8750}

  - job_name: radar-qc-dashboard
    authorization: {credentials_file: /run/secrets/radar_qc_token}
    static_configs:
      - targets: ["dashboard:8750"]
