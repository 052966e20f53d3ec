# Four nodes that all take pods, tuned as in one.yaml. For the stock node image and the offline one.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    kubeadmConfigPatches:
      # kind lifts the control plane's taint only when it is the sole node.
      - |
        kind: InitConfiguration
        nodeRegistration:
          taints: []
  - role: worker
  - role: worker
  - role: worker
kubeadmConfigPatches:
  - |
    kind: ClusterConfiguration
    etcd:
      local:
        extraArgs:
          # The data is thrown away with the cluster.
          unsafe-no-fsync: "true"
    # With no lease to wait for or to lose, these two restart fast and survive a loaded machine.
    controllerManager:
      extraArgs:
        leader-elect: "false"
        kube-api-qps: "500"
        kube-api-burst: "1000"
    scheduler:
      extraArgs:
        leader-elect: "false"
        kube-api-qps: "500"
        kube-api-burst: "1000"
  - |
    kind: KubeletConfiguration
    # About as many as a node has pod addresses.
    maxPods: 250
    kubeAPIQPS: 500
    kubeAPIBurst: 1000
