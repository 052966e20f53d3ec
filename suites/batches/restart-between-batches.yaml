version: 1
title: A restart at the limit keeps to it, and the plan goes on once it is raised
why: A process that has not seen the earlier batches must find its place from the cluster.
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - update: {version: v2, batches: [1, 1, 1], batchLimit: 1}
  - until: available('v2') == 1 && size(units) == 3
  - restart
  - stays: created('v2') == 1 && available('v1') == 2
  - update: {batchLimit: 3}
  - until: done && available('v2') == 3
