# Runs three shards, each with a control plane of its own inside its pod, and then joins them. The
# pods need no rights in the cluster that they run in. Name your own image: rollcheck's, with your
# controller and its manifests added.
#
#   kubectl apply -f indexed-job.yaml
#   kubectl wait --for=condition=complete --timeout=30m job/rollcheck-shards
#   kubectl patch job rollcheck-merge -p '{"spec": {"suspend": false}}'
#   kubectl logs -f job/rollcheck-merge
#
# The second Job fails if the run has. The reports stay on the volume, in `merged`.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rollcheck-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rollcheck-shards
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  # A shard is never run again to get a pass.
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: rollcheck-results}
      containers:
        - name: rollcheck
          image: rollcheck:0.1.0
          # A shard has done its job once there is a report, whatever that says.
          command:
            - sh
            - -c
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              rollcheck run --profile deployment --tag smoke --shard "$shard/3" --out "/results/shard-$shard"
              test -f "/results/shard-$shard/report.json"
          resources:
            requests: {cpu: 500m, memory: 1Gi}
          volumeMounts: [{name: results, mountPath: /results}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rollcheck-merge
spec:
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, fsGroup: 65532}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: rollcheck-results}
      containers:
        - name: rollcheck
          image: rollcheck:0.1.0
          command:
            - sh
            - -c
            - |
              rollcheck merge /results/shard-* --out /results/merged
          volumeMounts: [{name: results, mountPath: /results}]
