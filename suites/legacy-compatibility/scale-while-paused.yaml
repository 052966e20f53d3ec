version: 1
title: A paused workload takes no update but still scales, and updates once resumed
why: Autoscalers don't wait for a pause to end.
requires: [rolling-update, scales-while-paused]
steps:
  - create: {replicas: 2}
  - until: done
  - pause
  - until: status.observed
  - update: v2
  - stays: created('v2') == 0 && takenDown() == 0
  - scale: 3
  - until: available() == 3
  - expect: takenDown() == 0
  - resume
  - until: done && available('v2') == 3
