version: 1
title: A second broken update takes down no more healthy units than the first
why: The unready unit of the first update has already spent the budget.
requires: [gradual]
always: [within-budget]
steps:
  - create: {replicas: 3}
  - until: done
  - keepUnready: {}
  - update: v2
  - until: created('v2') >= 1
  - update: v3
  - stays: available('v1') >= 3 - budget.maxUnavailable
  - release
  - until: done && available('v3') == 3
