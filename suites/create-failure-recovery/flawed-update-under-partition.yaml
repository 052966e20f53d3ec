version: 1
title: Under a partition, the unit whose update was refused returns at the fixed version
why: Its slot remembers the broken revision, and no unit is there to be updated.
requires: [gradual]
matrix:
  flaw: [forbidden, invalid]
always: [within-partition, honest-status]
steps:
  - create: {replicas: 2}
  - until: done
  - update:
      version: v2
      flaw: ${matrix.flaw}
      partition: 1
  - until: refused >= 2
  - update: v3
  - until: done && available('v1') == 1 && available('v3') == 1
  - expect: takenDown() == 1
