version: 1
title: A decoration and an update each keep to their own partition
why: A unit that is made anew for the one may be given the newest of the other.
requires: [decorations, new-units]
steps:
  - create: {replicas: 2, maxUnavailable: 2}
  - until: done
  - update: {version: v2, partition: 2}
  - until: done
  - do: {action: decorate, args: {version: d1}}
  - until: done && units.all(unit, unit.facts.decoration == 'd1')
  - expect: created('v2') == 0
  - do: {action: decorate, args: {version: d2, partition: 2}}
  - partition: 0
  - until: done && available('v2') == 2
  - expect: units.all(unit, unit.facts.decoration == 'd1') && status.facts.decorated == 0
