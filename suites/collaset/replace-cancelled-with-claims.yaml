version: 1
title: A cancelled replacement takes its claim and its identity with it
why: Whichever is left behind is handed to the next new unit.
requires: [replace, identity-records]
steps:
  - create: {replicas: 1, volumeClaims: true}
  - until: done
  - remember: {origin: "units[0]"}
  - keepUnready: {}
  - do: {action: replace, on: units}
  - until: live() == 2 && statusTrue && units.all(unit, unit.node != '')
  - do: {action: cancelReplace, on: "units.filter(unit, unit.uid == saved.origin.uid)"}
  - until: >-
      done && units[0].uid == saved.origin.uid && status.facts.identities == [saved.origin.identity] &&
      objects('PersistentVolumeClaim').map(claim, claim.metadata.name) == saved.origin.claims
