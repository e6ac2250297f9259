# Kafka holds the state, and a replica's disk is only scratch space. See docs/cluster.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: threshold-monitor
  labels: {app.kubernetes.io/name: threshold-monitor}
spec:
  replicas: 3
  minReadySeconds: 60  # for moved shards to be rebuilt before the next pod goes
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: threshold-monitor}
  template:
    metadata:
      labels: {app.kubernetes.io/name: threshold-monitor}
    spec:
      # Or a Service named threshold-monitor, given a cluster IP, injects THRESHOLD_MONITOR_* variables: our prefix.
      enableServiceLinks: false
      automountServiceAccountToken: false
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: threshold-monitor}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: monitor
          image: threshold-monitor:0.2.0  # build deploy/Dockerfile, push it, and name it here
          ports:
            - {name: http, containerPort: 9464}
          envFrom:  # such as THRESHOLD_MONITOR_KAFKA__SASL__PASSWORD
            - secretRef: {name: threshold-monitor, optional: true}
          # /readyz waits for the cluster's topics, and for a checkpoint's rows if it starts from one.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, so that ThresholdMonitorUnhealthy fires first: a restart cures a stuck loop, but not a lack of memory.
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
        - name: state  # on disk, not in memory. A pod that passes this size is evicted
          emptyDir: {sizeLimit: 10Gi}
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
