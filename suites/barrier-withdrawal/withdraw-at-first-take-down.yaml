version: 1
title: An update that is withdrawn while its first take-down is in flight ends on the old version
why: The unit goes all the same, and the controller has to notice that it is missing.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - hold: takes-down
  - update: v2
  - until: held
  - withdraw
  - heal
  - until: done && available('v1') == 2
