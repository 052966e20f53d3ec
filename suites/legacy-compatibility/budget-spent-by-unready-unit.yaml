version: 1
title: A unit that is already unready spends the budget
why: A controller that counts only its own take-downs adds its budget to an outage.
requires: [gradual]
always: [within-budget]
steps:
  - create: {replicas: 3}
  - until: done
  - break: unready
  - until: statusTrue && available() == 2
  - update: v2
  - stays: created('v2') <= 3
  - release
  - until: done && available('v2') == 3
