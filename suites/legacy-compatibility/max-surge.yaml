version: 1
title: An update uses its whole surge, and no more
why: A percentage has to be rounded, and 30% of 5 is a different count each way.
requires: [rolling-update]
matrix:
  surge: [2, 30%]
always: [within-budget, within-surge]
steps:
  - kubelet: eager
  - create:
      replicas: 5
      maxSurge: ${matrix.surge}
  - until: done
  - kubelet: patient
  - keepUnready: v2
  - update: v2
  - until: live() == 5 + budget.maxSurge
  - stays: live() <= 5 + budget.maxSurge
  - release
  - until: done && created('v2') == 5
