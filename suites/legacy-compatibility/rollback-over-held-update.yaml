version: 1
title: Under a partition, going back to an earlier version takes the place of the update
why: The version that was being tried is no longer the old one or the wanted one, and is easily left running.
requires: [rolling-update, partition-keeps-current]
always: [within-partition]
steps:
  - kubelet: eager
  - create: {replicas: 4}
  - until: done
  - update: v2
  - until: done
  - kubelet: patient
  - update: {version: v3, partition: 3}
  - until: done && available('v3') == 1
  - update: v1
  - until: done && available('v1') == 1 && live('v3') == 0
  - stays: available('v2') == 3
