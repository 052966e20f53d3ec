version: 1
title: A decoration reaches running units, rolls out under a partition of its own, and comes off
why: The workload does not change, so only the decoration can tell its controller that there is work.
requires: [decorations, new-units]
steps:
  - create: {replicas: 2, maxUnavailable: 2}
  - until: done
  - do: {action: decorate, args: {version: d1}}
  - until: done && units.all(unit, unit.facts.decoration == 'd1') && status.facts.decorated == 2
  - do: {action: decorate, args: {version: d2, partition: 1}}
  - until: done && units.map(unit, unit.facts.decoration).sort() == ['d1', 'd2'] && status.facts.decorated == 1
  - stays: takenDown() == 3
  - do: undecorate
  - until: done && units.all(unit, unit.facts.decoration == '')
