version: 1
title: A track by label applies and removes its patch on command, and clears each command
why: A command that stays would be obeyed again after the opposite one.
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: status.observed
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - until: done && units.map(unit, [unit.version, unit.facts.commands]) == [['v1+a', 0], ['v1', 0]]
  - do: {action: command, patch: a, args: remove, on: "units[0]"}
  - until: done && units.map(unit, [unit.version, unit.facts.commands]) == [['v1', 0], ['v1', 0]]
