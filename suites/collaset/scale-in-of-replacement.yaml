version: 1
title: Scaling in a replacement alone waits until it has taken over
why: Nobody has named its origin, which is the one in service.
requires: [chosen-deletion, replace, identity-records]
steps:
  - create: {replicas: 1}
  - until: done
  - keepUnready: {}
  - do: {action: replace, on: units}
  - until: live() == 2 && statusTrue
  - remember: {chosen: "units.filter(unit, unit.facts.replaces != '').map(unit, unit.name)"}
  - update: {replicas: 0, options: {delete: chosen}}
  - stays: {that: "live() == 2 && available() == 1", for: 2s}
  - release
  - until: done && status.facts.identities == []
