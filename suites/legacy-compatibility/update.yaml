version: 1
title: An update replaces every unit once, within the strategy's budgets
why: The plain rollout, which every other scenario varies.
tags: [smoke, plain]
requires: [rolling-update]
steps:
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: done && available('v2') == 3
  - expect: created('v2') == 3 && takenDown() == 3
