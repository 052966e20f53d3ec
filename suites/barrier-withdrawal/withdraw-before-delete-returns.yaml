version: 1
title: An update that is withdrawn before its first delete has returned is not done too early
why: The unit is already going, and nothing that the controller has read shows it yet.
requires: [rolling-update, new-units]
steps:
  - create: {replicas: 1}
  - until: done
  # Creation times are whole seconds, and a controller that sorts by them breaks a tie at random.
  - stays: {that: done, for: 1s}
  - keepTerminating: {}
  - hold: {when: after, write: deletes-unit}
  - update: v2
  - until: held && terminating() >= 1
  - withdraw
  - stays: terminating() >= 1
  - heal
  - until: status.observed
  - release
  - until: done && available('v1') == 1
