version: 1
title: An excluded unit runs on with its claim and no owner, and comes back as it was
why: Users take a unit out to inspect it, so nothing of it may be deleted or made anew.
requires: [exclusion, max-unavailable, identity-records]
steps:
  - create: {replicas: 2, volumeClaims: true}
  - until: done
  - remember: {chosen: "[units[0].name]", claims: "units[0].claims", uids: "units.map(unit, unit.uid).sort()"}
  - always: objects('Pod').map(pod, pod.metadata.uid).sort() == saved.uids
  - always: objects('Pod').all(pod, !has(pod.metadata.deletionTimestamp))
  - update: {replicas: 1, options: {exclude: chosen}}
  - until: done && status.facts.identities == [units[0].identity]
  - expect: >-
      !(units[0].name in saved.chosen) && saved.claims == objects('PersistentVolumeClaim')
        .filter(claim, !has(claim.metadata.ownerReferences)).map(claim, claim.metadata.name)
  - update: {replicas: 2, options: {exclude: null, include: chosen}}
  - until: done && status.facts.identities == units.map(unit, unit.identity)
  - expect: objects('PersistentVolumeClaim').map(claim, has(claim.metadata.ownerReferences)) == [true, true]
