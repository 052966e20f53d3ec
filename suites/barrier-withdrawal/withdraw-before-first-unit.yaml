version: 1
title: An update that is withdrawn before the controller has acted on it ends on the old version
why: The controller's first write is decided on the update and lands after the withdrawal.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - hold: any
  - update: v2
  - until: held
  - withdraw
  - heal
  - until: done && available('v1') == 2
