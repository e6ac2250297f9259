apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: threshold-monitor
  labels: {app.kubernetes.io/name: threshold-monitor}
spec:
  replicas: 1  # a second would publish thresholds of its own to the same topic
  serviceName: threshold-monitor
  selector:
    matchLabels: {app.kubernetes.io/name: threshold-monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: threshold-monitor}
    spec:
      # Or a Service named threshold-monitor, given a cluster IP, injects THRESHOLD_MONITOR_* variables: our prefix.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60  # for the last checkpoint
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: threshold-monitor:0.2.0  # build deploy/Dockerfile, push it, and name it here
          ports:
            - {name: http, containerPort: 9464}
          envFrom:  # such as THRESHOLD_MONITOR_KAFKA__SASL__PASSWORD
            - secretRef: {name: threshold-monitor, optional: true}
          # /healthz passes during a restore, however long it takes, and /readyz waits for its end.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, so that ThresholdMonitorUnhealthy fires first: a restart cures a stuck loop, but not a full disk.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 20
          resources:  # limits.memory defaults to most of this limit. What is free caches the rows' files
            requests: {cpu: 250m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/threshold-monitor, readOnly: true}
            - {name: state, mountPath: /var/lib/threshold-monitor}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: threshold-monitor}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
