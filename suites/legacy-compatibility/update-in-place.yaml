version: 1
title: An update in place keeps the very same units
why: Their addresses, nodes and warm caches are what users choose it for.
requires: [in-place, rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {uids: "units.map(unit, unit.uid)"}
  - always: units.map(unit, unit.uid) == saved.uids && terminating() == 0
  - update: v2
  - until: done && available('v2') == 2
