version: 1
title: A replacement that is cancelled goes, and its origin stays
why: Otherwise the pair is left for ever, or the wrong member is kept.
requires: [replace]
steps:
  - create: {replicas: 1}
  - until: done
  - remember: {origin: "units[0].name"}
  - keepUnready: {}
  - do: {action: replace, on: "units[0]"}
  - until: live() == 2
  - do: {action: cancelReplace, on: "units.filter(unit, unit.name == saved.origin)"}
  - until: done && units[0].name == saved.origin
