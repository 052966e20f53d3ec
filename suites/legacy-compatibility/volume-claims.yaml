version: 1
title: Each unit keeps its own volume claim through an update, and through scaling in and out
why: A claim that is made anew, or handed to another unit, is lost data.
requires: [rolling-update, keeps-claims]
steps:
  - create: {replicas: 2, volumeClaims: true}
  - until: done && size(objects('PersistentVolumeClaim')) == 2
  - expect: size(units.map(unit, unit.claims).flatten().distinct()) == 2
  - remember:
      uids: objects('PersistentVolumeClaim').map(claim, claim.metadata.uid)
      pairs: units.map(unit, [unit.identity, unit.claims])
  - always: objects('PersistentVolumeClaim').map(claim, claim.metadata.uid) == saved.uids
  - always: objects('PersistentVolumeClaim').all(claim, !has(claim.metadata.deletionTimestamp))
  - always: units.all(unit, [unit.identity, unit.claims] in saved.pairs)
  - update: v2
  - until: done
  - scale: 1
  - until: done
  - scale: 2
  - until: done && available('v2') == 2
