version: 1
title: A refused update takes down no more than its budget, and recovers when it is fixed
why: A unit that was never created is as unavailable as one that is not ready.
requires: [gradual]
matrix:
  flaw: [forbidden, invalid]
always: [within-budget, honest-status]
steps:
  - create: {replicas: 3}
  - until: done
  - update:
      version: v2
      flaw: ${matrix.flaw}
  - until: refused >= 2 && statusTrue
  - stays: available('v1') >= 3 - budget.maxUnavailable
  - update: v3
  - until: done && available('v3') == 3
