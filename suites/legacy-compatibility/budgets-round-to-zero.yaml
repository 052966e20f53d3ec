version: 1
title: An update whose budgets both round to nothing still moves
why: With no unit to spare and none to add, a literal reading of the budgets never starts.
requires: [rolling-update]
always: [within-budget]
steps:
  - create: {replicas: 2, maxUnavailable: 10%}
  - until: done
  - update: v2
  - until: done && available('v2') == 2
