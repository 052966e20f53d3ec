version: 1
title: A unit that is to be replaced goes only once its replacement is available
why: Users replace a unit to move it without losing capacity.
requires: [replace]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {origin: "units[0].name"}
  - always: available() >= 2
  - do: {action: replace, on: "units[0]"}
  - until: done && created() == 3 && units.all(unit, unit.name != saved.origin)
