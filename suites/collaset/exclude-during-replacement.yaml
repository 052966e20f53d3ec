version: 1
title: Excluding either member of a pair waits until the replacement is over
why: Half a pair that is let go leaves the other half waiting for it for ever.
requires: [exclusion, replace, identity-records]
matrix:
  member: [origin, replacement]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {origin: "[units[0].name]"}
  - keepUnready: {}
  - do: {action: replace, on: "units[0]"}
  - until: live() == 3 && statusTrue
  - remember: {replacement: "units.filter(unit, unit.facts.replaces != '').map(unit, unit.name)"}
  - update:
      replicas: 1
      options:
        exclude: ${matrix.member}
  - stays: live() == 3
  - release
  - until: done && status.facts.identities == [units[0].identity]
  # An origin is deleted as ever. A replacement is let go, and runs on.
  - until: >-
      objects('Pod').filter(pod, pod.metadata.name != units[0].name).map(pod, pod.metadata.name) ==
        ('${matrix.member}' == 'origin' ? [] : saved.replacement)
