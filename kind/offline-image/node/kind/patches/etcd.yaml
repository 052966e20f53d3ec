# etcd 3.4 serves neither /livez nor /readyz, so the kubelet would kill it every few minutes.
spec:
  containers:
    - name: etcd
      startupProbe: null
      livenessProbe: null
      readinessProbe: null
