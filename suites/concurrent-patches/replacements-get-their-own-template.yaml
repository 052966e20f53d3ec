version: 1
title: A replacement has exactly its origin's patches, for each set of them
why: Base and Head are at hand, and every other set has to be built.
requires: [replace]
steps:
  - kubelet: eager
  - create: {replicas: 4}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: {patch: b, changes: env}
  - track: {patch: a, byLabel: true}
  - track: {patch: b, partition: 2}
  - until: done
  - do: {action: command, patch: a, args: apply, on: "[units[1], units[3]]"}
  - until: done && units.map(unit, unit.version) == ['v1', 'v1+a', 'v1+b', 'v1+a+b']
  - remember: {created: created()}
  - do: {action: replace, on: units}
  - until: done && created() == saved.created + 4
  - expect: units.map(unit, unit.version) == ['v1', 'v1+a', 'v1+b', 'v1+a+b']
