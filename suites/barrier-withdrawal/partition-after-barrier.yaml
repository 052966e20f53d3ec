version: 1
title: A partition just after the closing write is refused or keeps the version just rolled out
why: The version that a partition keeps has only just changed.
requires: [rolling-update]
always: [within-partition]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: created('v2') == 2
  - hold: {when: after, write: says-done}
  - until: held
  - partition: {partition: 1, mayBeDenied: true}
  - heal
  - until: done
  - update: v3
  - until: done
  - break: deleted
  - until: done && available('v2') == spec.partition && available('v3') == 2 - spec.partition
