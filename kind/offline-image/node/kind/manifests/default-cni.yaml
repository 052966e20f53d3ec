# Nodes set their network up at boot, but kind needs an object to create.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pod-network
  namespace: kube-system
