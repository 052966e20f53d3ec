version: 1
title: A partition raised before the controller has acted keeps its units old
why: The controller's first write is decided with no partition and lands after there is one.
requires: [gradual]
always: [within-partition]
steps:
  - create: {replicas: 3}
  - until: done
  - hold: any
  - update: v2
  - until: held
  - partition: 2
  - heal
  - until: done && available('v1') == 2 && available('v2') == 1
  - stays: takenDown() == 1
