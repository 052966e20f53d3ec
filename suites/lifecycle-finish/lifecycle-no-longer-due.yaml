version: 1
title: A lifecycle ends though its unit is no longer to be updated
why: The unit has dropped out of the candidates, and those are all that the controller looks at.
requires: [lifecycle-holds, max-unavailable]
steps:
  - create: {replicas: 2}
  - until: done
  - do: {action: holdLifecycle, on: units}
  - update: v2
  - until: units.exists(unit, unit.midLifecycle)
  - partition: 2
  - until: status.observed
  - do: {action: releaseLifecycle, on: units}
  - until: done && takenDown() == 0
