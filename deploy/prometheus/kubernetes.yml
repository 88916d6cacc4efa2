# For deploy/kubernetes: add this job to your Prometheus, and mount the token there at the path below.
# A pod's annotations cannot do it, since they carry no token.
scrape_configs:
  - job_name: radar-qc
    authorization: {credentials_file: /etc/radar-qc-secret/RADAR_QC_TOKEN}
    kubernetes_sd_configs: [{role: pod, namespaces: {names: [default]}}] # where radar-qc runs
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: radar-qc;http
        action: keep
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
