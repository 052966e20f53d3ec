version: 1
title: An update that is withdrawn before any unit has moved touches none
why: The controller has decided on its first move, and must not make it once it can.
requires: [rolling-update]
always:
  - takenDown() == 0 && created() <= 2
steps:
  - create: {replicas: 2}
  - until: done
  - refuse: {write: moves-unit, code: 500}
  - update: v2
  - until: refused >= 1
  - withdraw
  - until: done
  - stays: available('v1') == 2
  - heal
  # This wakes a controller that is backing off, and still means to move a unit.
  - touch
  - stays: available('v1') == 2
