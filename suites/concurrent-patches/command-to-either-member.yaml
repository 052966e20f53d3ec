version: 1
title: A command may go to either member of a pair, and equal ones merge
why: Users can't be expected to know which of the two pods will last.
requires: [replace]
matrix:
  member: [origin, replacement, both]
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, byLabel: true}
  - until: done
  - keepUnready: {}
  - do: {action: replace, on: "units[0]"}
  - until: live() == 2 && statusTrue
  - do:
      action: command
      patch: a
      args: apply
      on: >-
        units.filter(unit, '${matrix.member}' in ['both', unit.facts.replaces == '' ? 'origin' : 'replacement'])
  - until: tracks.a.selected == 1
  - release
  - until: done && available('v1+a') == 1 && units[0].facts.commands == 0
