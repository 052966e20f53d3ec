version: 1
title: A selected unit that is lost before its update returns updated
why: The command was on the pod, and went with it.
requires: [by-label, lifecycle-holds]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - do: {action: holdLifecycle, on: "units[0]"}
  - do: {action: select, on: "units[0]"}
  - until: units[0].midLifecycle
  - break: deleted
  # A hold may be a finalizer, which would keep the unit for good.
  - do: {action: releaseLifecycle, on: "units.filter(unit, unit.terminating)"}
  - until: done && available('v1') == 1 && available('v2') == 1
