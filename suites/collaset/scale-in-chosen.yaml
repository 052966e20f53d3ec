version: 1
title: Scaling in takes the unit that the spec names, though another is unready
why: The usual order would take the unready one, and the named one would go as well.
requires: [chosen-deletion, max-unavailable, identity-records]
steps:
  - keepUnready: {skip: 1}
  - create: {replicas: 2, maxUnavailable: 2}
  - until: available() == 1 && live() == 2 && statusTrue
  - remember: {chosen: "units.filter(unit, unit.available).map(unit, unit.name)"}
  - update: {replicas: 1, options: {delete: chosen}}
  - until: takenDown() >= 1
  - release
  - until: done && status.facts.identities == [units[0].identity]
  - expect: created() == 2 && !(units[0].name in saved.chosen)
