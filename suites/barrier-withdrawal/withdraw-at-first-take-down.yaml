version: 1
title: An update that is withdrawn as its first unit goes is not done until that unit is back
why: The unit is of the version that is wanted again, and says that it is ready until it has gone.
requires: [rolling-update, new-units]
steps:
  - create: {replicas: 2}
  - until: done
  # Creation times are whole seconds, and a controller that sorts by them breaks a tie at random.
  - stays: {that: done, for: 1s}
  - keepTerminating: {}
  - update: v2
  - until: terminating() >= 1 && statusTrue
  - withdraw
  - stays: terminating() >= 1
  - release
  - until: done && available('v1') == 2
