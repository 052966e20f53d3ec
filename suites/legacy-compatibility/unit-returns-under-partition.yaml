version: 1
title: Under a partition, a lost unit returns at the version it had
why: A replacement made from the newest template moves the rollout past its partition.
requires: [rolling-update]
matrix:
  how: [deleted, failed]
always: [within-partition]
steps:
  - create: {replicas: 2}
  - until: done
  - update: {version: v2, partition: 1}
  - until: done
  - break:
      how: ${matrix.how}
      version: v1
  - until: created() == 4 && available('v1') == 1 && available('v2') == 1
  - break:
      how: ${matrix.how}
      version: v2
  - until: created() == 5 && available('v1') == 1 && available('v2') == 1
