version: 1
title: A plan that fails releases the workload, and moves no more units
why: Clean-up is often written for the path of success alone.
requires: [takes-over]
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - keepUnready: v2
  - update: {version: v2, batches: [1, 1]}
  - until: live('v2') == 1 && terminating() == 0 && status.facts.takenOver
  - do: abort
  - until: status.facts.planFailed && !status.facts.takenOver
  - release
  - stays: created('v2') == 1 && available('v1') >= 1
