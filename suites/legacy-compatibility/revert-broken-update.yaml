version: 1
title: Reverting an update that never got ready replaces its broken unit
why: A controller that waits for that unit to get ready first waits for ever.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - keepUnready: v2
  - update: v2
  - until: created('v2') >= 1
  - withdraw
  - until: done && available('v1') == 2
