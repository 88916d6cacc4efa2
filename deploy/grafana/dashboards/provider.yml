apiVersion: 1
providers:
  - name: radar-qc
    type: file
    options: {path: /etc/grafana/provisioning/dashboards}
