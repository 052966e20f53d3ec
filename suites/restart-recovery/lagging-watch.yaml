version: 1
title: An update keeps its budgets while the controller's cache lags
why: The cache does not show the controller its own last write, so it may make that one again.
requires: [rolling-update]
matrix:
  of: [units, workload]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - lagWatch:
      of: ${matrix.of}
      by: 150ms
  - update: v2
  - until: done && available('v2') == 2
  - expect: created('v2') == 2 && takenDown() == 2
