version: 1
title: Units keep their names through an update and a deletion
why: Peers find each other by these names.
requires: [stable-names, rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {names: "units.map(unit, unit.name)"}
  - always: units.all(unit, unit.name in saved.names)
  - update: v2
  - until: done
  - break: deleted
  - until: done && created() == 5
