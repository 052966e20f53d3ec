version: 1
title: A fault can aim at a write by its body, and a disruption budget is kept up
writes:
  grows-to-three:
    - resource: replicasets
      when: object.spec.replicas == 3
steps:
  - apply:
      object:
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: most}
        spec: {minAvailable: 1, selector: "${selector}"}
  - refuse: {write: grows-to-three, code: 409, times: 2}
  - create: {replicas: 2}
  - until: done && refused == 0
  - scale: 3
  - until: done && refused == 2
  - until: objects('PodDisruptionBudget')[0].status.disruptionsAllowed == 2
