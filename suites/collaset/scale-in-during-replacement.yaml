version: 1
title: Scaling in a unit that is being replaced takes its replacement too, and no other unit
why: The two are one replica.
requires: [chosen-deletion, replace, identity-records]
matrix:
  chosen: [origin, both]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {origin: "[units[0].name]", other: "units[1].name"}
  - keepUnready: {}
  - do: {action: replace, on: "units[0]"}
  - until: live() == 3 && statusTrue
  - remember: {both: "units.map(unit, unit.name).filter(it, it != saved.other)"}
  - update:
      replicas: 1
      options:
        delete: ${matrix.chosen}
  - until: done && units[0].name == saved.other && status.facts.identities == [units[0].identity]
