version: 1
title: A pause midway lets the unit in flight finish, and starts no other
why: Users pause when the first new unit looks wrong.
requires: [gradual]
steps:
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: created('v2') == 1 && terminating() == 0
  - pause
  - until: status.observed
  - remember: {old: "live('v1')"}
  - stays: live('v1') >= saved.old && saved.old >= 2
  - expect: available('v2') >= 1
  - resume
  - until: done && available('v2') == 3
