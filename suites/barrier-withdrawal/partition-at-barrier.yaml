version: 1
title: A partition that races the closing write is refused or holds the next update
why: The closing write may carry a copy of the workload from before the partition.
requires: [rolling-update]
always: [within-partition]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: created('v2') == 2
  - hold: says-done
  - until: held && available('v2') == 2
  - partition: {partition: 1, mayBeDenied: true}
  - heal
  - until: done
  - update: v3
  - until: done
  - stays: available('v3') == 2 - spec.partition
