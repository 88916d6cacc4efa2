apiVersion: apps/v1
kind: Deployment
metadata:
  name: radar-qc-worker
spec:
  replicas: 3
  selector:
    matchLabels: &labels {app.kubernetes.io/name: radar-qc, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set RADAR_QC_* variables
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: radar-qc:0.2.0
          args: [serve]
          env: [{name: RADAR_QC_CONFIG, value: /etc/radar-qc/radar-qc.toml}]
          envFrom: [{secretRef: {name: radar-qc}}]
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: settings, mountPath: /etc/radar-qc, readOnly: true}
            - {name: cache, mountPath: /home/radar-qc/.cache}
            - {name: tmp, mountPath: /tmp}
          ports: [{name: http, containerPort: 8750}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 5, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 30, timeoutSeconds: 10}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
      volumes:
        - {name: settings, configMap: {name: radar-qc}}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: radar-qc-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: radar-qc, app.kubernetes.io/component: worker}
