version: 1
title: Scaling in the middle of an update ends with the new count at the new version
why: Autoscalers do this to nearly every long rollout.
requires: [rolling-update]
matrix:
  to: [2, 4]
steps:
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: available('v2') == 1
  - scale: ${matrix.to}
  - until: done && available('v2') == ${matrix.to}
