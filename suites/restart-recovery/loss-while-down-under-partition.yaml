version: 1
title: A unit that a partition keeps, lost while the controller is down, returns old
why: With the pod gone and the process new, only the cluster can say which version it had.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - update: {version: v2, partition: 1}
  - until: done
  - stop
  - break: {how: deleted, version: v1}
  - until: terminating() == 0
  - restart
  - until: done && available('v1') == 1 && available('v2') == 1
