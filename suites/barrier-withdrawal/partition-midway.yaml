version: 1
title: A partition raised over a unit in flight stops the rollout and leaves nothing half-done
why: That unit is no longer to be updated, so nothing may be left to finish its lifecycle.
requires: [gradual]
always: [within-partition]
steps:
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: takenDown() == 2
  - partition: 2
  - until: done
  - stays: takenDown('v1') == 2 && available('v1') >= 1
  - partition: 0
  - until: done && available('v2') == 3
