version: 1
title: A unit whose lifecycle is held is left as it is, and spends the budget meanwhile
why: Others hold it to drain its traffic, so it is as good as down.
requires: [lifecycle-holds, max-unavailable]
steps:
  - create: {replicas: 2}
  - until: done
  - do: {action: holdLifecycle, on: units}
  - update: v2
  - until: units.exists(unit, unit.midLifecycle)
  - stays: takenDown() == 0 && size(units.filter(unit, unit.midLifecycle)) == 1 && !status.done
  - do: {action: releaseLifecycle, on: units}
  - until: done && available('v2') == 2
