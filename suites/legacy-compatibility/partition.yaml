version: 1
title: A partition keeps units old, until it is lowered
why: A canary is only safe if the rest stay as they were.
requires: [rolling-update]
always: [within-partition]
steps:
  - create: {replicas: 3}
  - until: done
  - update: {version: v2, partition: 2}
  - until: done
  - stays: available('v1') == 2 && available('v2') == 1 && takenDown() == 1
  - partition: 1
  - until: done && available('v1') == 1
  - partition: 0
  - until: done && available('v2') == 3 && created('v2') == 3
