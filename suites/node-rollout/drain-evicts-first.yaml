version: 1
title: A node stops only once its pods have been evicted and are gone
why: A pod whose node stops under it gets no time to finish its work.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 2}}}
  - until: done
  - apply:
      object:
        apiVersion: v1
        kind: Pod
        # Otherwise it could go by itself before the node stops.
        metadata: {name: tenant, finalizers: [rollcheck.test/slow]}
        spec: {nodeName: "${units[0].name}", containers: "${template.spec.containers}"}
  - until: objects('Pod').exists(pod, pod.status.phase == 'Running')
  - kubelet: patient
  - always: objects('Pod').all(pod, units.exists(node, node.name == pod.spec.nodeName && node.ready))
  - roll: {roles: {worker: {cores: 4}}}
  - until: objects('Pod').exists(pod, has(pod.metadata.deletionTimestamp))
  - stays: objects('Pod').size() == 1
  - patch:
      object: {apiVersion: v1, kind: Pod, metadata: {name: tenant, finalizers: []}}
  - until: done && outOfDate == 0 && objects('Pod').size() == 0
