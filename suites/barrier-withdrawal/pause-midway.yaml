version: 1
title: A pause midway lets the unit in flight finish, and starts no other
why: Users pause when the first new unit looks wrong.
requires: [gradual]
steps:
  - create: {replicas: 3}
  - until: done
  - keepUnready: v2
  - update: v2
  - until: created('v2') == 1 && terminating() == 0
  - pause
  - until: status.observed
  - release
  - stays: available('v1') >= 2
  - expect: available('v2') >= 1
  - resume
  - until: done && available('v2') == 3
