version: 1
title: An update uses its whole unavailable budget, and no more
why: A percentage has to be rounded, and 30% of 5 is a different count each way.
requires: [rolling-update]
matrix:
  budget: [2, 30%]
always: [within-budget]
steps:
  - kubelet: eager
  - create:
      replicas: 5
      maxUnavailable: ${matrix.budget}
  - until: done
  - kubelet: patient
  - keepUnready: v2
  - update: v2
  - until: available() == 5 - budget.maxUnavailable && live('v2') >= 1
  - stays: available('v1') == 5 - budget.maxUnavailable
  - release
  - until: done && created('v2') == 5
