version: 1
title: A new unit frees the budget only once it has been ready for minReadySeconds
why: The wait is there to catch a version that starts well and then falls over.
requires: [gradual]
always: [within-budget]
steps:
  - create: {replicas: 2, minReadySeconds: 3}
  - until: done
  - update: v2
  - until: done && available('v2') == 2
