version: 1
title: A selected unit that can't be updated in place is made anew, and that uses up its command
why: The new pod has to get the update from a command that only the old pod had, and not the next update too.
requires: [by-label, recreates-if-needed]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {uid: "units[0].uid"}
  - update: {version: v2, options: {env: changed}}
  - do: {action: select, on: "units[0]"}
  - until: done && units.map(unit, unit.version) == ['v2', 'v1']
  - expect: units[0].uid != saved.uid && units[0].facts.commands == 0
  - update: v3
  - stays: takenDown() == 1 && available() == 2
