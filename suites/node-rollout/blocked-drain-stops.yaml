version: 1
title: A drain that a disruption budget blocks ends in an error, with nothing restarted or cordoned
why: A manager that forces the drain breaks the budget, and one that just gives up leaves a node closed.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 2}}}
  - until: done
  - apply:
      object: &pod
        apiVersion: v1
        kind: Pod
        metadata: {name: first, labels: {app: guarded}}
        spec: {nodeName: "${units[0].name}", containers: "${template.spec.containers}"}
  - apply:
      object:
        <<: *pod
        metadata: {name: second, labels: {app: guarded}}
        spec: {nodeName: "${units[1].name}", containers: "${template.spec.containers}"}
  - apply:
      object:
        apiVersion: policy/v1
        kind: PodDisruptionBudget
        metadata: {name: guarded}
        spec: {minAvailable: 2, selector: {matchLabels: {app: guarded}}}
  - until: objects('PodDisruptionBudget')[0].?status.?currentHealthy.orValue(0) == 2
  - always: >-
      ready() == 2 && takenDown() == 0 &&
      objects('Pod').filter(pod, !has(pod.metadata.deletionTimestamp)).size() == 2
  - roll: {roles: {worker: {cores: 4}}, options: {timeoutSeconds: 1}}
  - until: status.facts.state == 'failed' && status.facts.error != '' && available() == 2
  - stays: available() == 2 && status.facts.outOfDate == 2
