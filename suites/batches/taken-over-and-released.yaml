version: 1
title: The workload is taken over before the first batch, and released after the last
why: Two controllers would fight over one that is not taken, and one that is not released can never be changed again.
requires: [takes-over]
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - always: status.facts.takenOver || (created('v2') == 0 && takenDown() == 0) || available('v2') == 2
  - update: {version: v2, batches: [1, 1]}
  - until: done && available('v2') == 2 && !status.facts.takenOver
