version: 1
title: An update by label changes the selected units only, and consumes their command
why: A command that stays on a unit makes it take the next update unasked.
requires: [by-label]
steps:
  - create: {replicas: 3}
  - until: done
  - update: v2
  - stays: created('v2') == 0
  - do: {action: select, on: "units.slice(0, 2)"}
  - until: done && available('v2') == 2 && units.all(unit, unit.facts.commands == 0)
  - expect: units[2].version == 'v1'
  - update: v3
  - stays: created('v3') == 0
