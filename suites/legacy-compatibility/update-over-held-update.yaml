version: 1
title: Under a partition, a second update takes the place of the first
why: A version that is neither the old one nor the newest is easily left running for good.
requires: [rolling-update, partition-keeps-current]
always: [within-partition]
steps:
  - create: {replicas: 4}
  - until: done
  - update: {version: v2, partition: 3}
  - until: done && available('v2') == 1
  - update: v3
  - until: done && available('v3') == 1 && live('v2') == 0
  - stays: available('v1') == 3
