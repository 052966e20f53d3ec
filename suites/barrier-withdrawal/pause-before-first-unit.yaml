version: 1
title: A pause that lands before the controller has acted holds the update
why: The controller's first write is decided before the pause and lands after it.
requires: [gradual]
steps:
  - create: {replicas: 2}
  - until: done
  - hold: any
  - update: v2
  - until: held
  - pause
  - heal
  - stays: available('v1') >= 1 && created('v2') <= 1
  - resume
  - until: done && available('v2') == 2
