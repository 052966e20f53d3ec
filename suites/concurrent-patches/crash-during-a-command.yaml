version: 1
title: A crash while a command is carried out neither loses it nor leaves it behind
why: Recording it, acting on it and clearing it are separate writes.
matrix:
  when: [before, after]
  skip: [0, 1, 2]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: done
  - crash:
      when: ${matrix.when}
      write: any
      skip: ${matrix.skip}
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - until: crashed
  - restart
  - until: done && units.map(unit, [unit.version, unit.facts.commands]) == [['v1+a', 0], ['v1', 0]]
