version: 1
title: A container whose image changes is restarted when the kubelet next moves
steps:
  - create: {replicas: 0}
  - apply:
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: plain}
        spec:
          containers: [{name: main, image: "main:1"}]
  - until: done && objects('Pod')[0].status.?containerStatuses[0].?ready.orValue(false)
  - patch:
      type: strategic
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: plain}
        spec:
          containers: [{name: main, image: "main:2"}]
  - expect: objects('Pod')[0].status.containerStatuses[0].image == 'main:1'
  - sees: "!objects('Pod')[0].status.containerStatuses[0].ready"
  - until: >-
      objects('Pod')[0].status.containerStatuses.all(container,
        container.image == 'main:2' && container.restartCount == 1 && container.ready)
