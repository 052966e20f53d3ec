version: 1
title: A rollout goes on across an upgrade of the controller and the way back, and redoes no unit
why: A release that can't read the other's records takes its finished work for old.
requires: [rolling-update, gradual]
always:
  - takenDown('v2') == 0
steps:
  - restartPrevious
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: available('v2') >= 1
  - restart
  - until: available('v2') >= 2
  - restartPrevious
  - until: done && available('v2') == 3
  - expect: created('v2') == 3
