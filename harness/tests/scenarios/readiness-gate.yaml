version: 1
title: A pod is ready only once its gate is open, and leaves when its finalizer does
steps:
  - create: {replicas: 1}
  - apply:
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: a-gated-pod, finalizers: [rollcheck.test/hold]}
        spec:
          readinessGates: [{conditionType: Open}]
          containers: [{name: main, image: "main:1"}]
  - until: done && objects('Pod')[0].status.?containerStatuses[0].?ready.orValue(false)
  - stays: objects('Pod')[0].status.conditions.exists(c, c.type == 'Ready' && c.status == 'False')
  - patch:
      subresource: status
      type: strategic
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: a-gated-pod}
        status:
          conditions: [{type: Open, status: "True"}]
  - until: objects('Pod')[0].status.conditions.all(c, c.status == 'True')
  - remove:
      object: {apiVersion: v1, kind: Pod, metadata: {name: a-gated-pod}}
  - until: objects('Pod')[0].metadata.deletionGracePeriodSeconds == 0
  - patch:
      object: {apiVersion: v1, kind: Pod, metadata: {name: a-gated-pod, finalizers: null}}
  - until: size(objects('Pod')) == 1
