version: 1
title: A pause keeps the next batch from starting
why: The batch under way may finish, and that must not set off the next.
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - keepUnready: v2
  - update: {version: v2, batches: [1, 1]}
  - until: live('v2') == 1 && terminating() == 0
  - pause
  - stays: created('v2') == 1
  - release
  - until: available('v2') == 1
  - stays: created('v2') == 1 && available('v1') >= 1
  - resume
  - until: done && available('v2') == 2
