version: 1
title: Each batch has its own size, as a count or a percentage
why: Sizes add up from batch to batch, and a slip there moves too many units or too few.
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 4}
  - until: done
  - kubelet: patient
  - keepUnready: {version: v2, skip: 1, count: 2}
  - update: {version: v2, batches: [1, 50%, 1]}
  - until: available('v2') == 1 && live('v2') == 3
  - release
  - until: done && available('v2') == 4
