version: 1
title: An update ends though its watches stall and are then cut
why: The controller has to resume where it was, and take what it missed all at once.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: created('v2') >= 1
  - freezeWatch: all
  # The kubelet does all that it can. A unit whose gate the controller opens stays unavailable.
  - stays: takenDown('v2') == 0
  - dropWatch: all
  - until: done && created('v2') == 2
