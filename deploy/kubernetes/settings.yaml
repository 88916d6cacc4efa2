# Edit these, and create the secret that goes with them:
#
#     kubectl create secret generic radar-qc --from-literal=RADAR_QC_TOKEN=... --from-literal=RADAR_QC_SASL_PASSWORD=... \
#         --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: v1
kind: ConfigMap
metadata:
  name: radar-qc
data:
  radar-qc.toml: |
    [service]
    kafka = "kafka.example.org:9093"
    store = "s3://radar-qc"
    security_protocol = "SASL_SSL"
    sasl_username = "radar-qc"
    host = "0.0.0.0"
    port = 8750
