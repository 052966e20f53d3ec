version: 1
title: A unit that is lost returns with its own volume claim
why: A controller that takes every missing unit for a new one gives it an empty volume.
steps:
  - create: {replicas: 2, volumeClaims: true}
  - until: done && size(objects('PersistentVolumeClaim')) == 2
  - remember:
      uids: objects('PersistentVolumeClaim').map(claim, claim.metadata.uid)
  - always: objects('PersistentVolumeClaim').map(claim, claim.metadata.uid) == saved.uids
  - always: objects('PersistentVolumeClaim').all(claim, !has(claim.metadata.deletionTimestamp))
  - break: deleted
  - until: done && created() == 3
  - expect: size(units.map(unit, unit.claims).flatten().distinct()) == 2
