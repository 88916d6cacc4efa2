apiVersion: batch/v1
kind: Job
metadata:
  name: radar-qc-topics
spec:
  ttlSecondsAfterFinished: 3600
  template:
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: topics
          image: radar-qc:0.2.0
          args: [topics, --partitions, "24", --config, /etc/radar-qc/radar-qc.toml]
          envFrom: [{secretRef: {name: radar-qc}}]
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: settings, mountPath: /etc/radar-qc, readOnly: true}]
      volumes: [{name: settings, configMap: {name: radar-qc}}]
