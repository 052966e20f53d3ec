version: 1
title: A unit that the spec names for deletion is replaced, and its name is struck off
why: A name that stays on the list takes down the next unit to have it.
requires: [chosen-deletion, max-unavailable]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {chosen: "[units[0].name]", uid: "units[0].uid"}
  - update: {options: {delete: chosen}}
  - until: done && units.all(unit, unit.uid != saved.uid) && status.facts.deletions == 0
  - expect: takenDown() == 1 && created() == 3
