version: 1
title: Claims that are to be kept outlive the workload, and its successor takes them up
why: The garbage collector takes whatever still names the workload as its owner.
requires: [claim-policies]
steps:
  - create: {replicas: 1, volumeClaims: true, options: {claimsOnDelete: keep}}
  - until: done
  - remember: {claims: "units[0].claims"}
  - always: >-
      saved.claims == objects('PersistentVolumeClaim')
        .filter(claim, !has(claim.metadata.deletionTimestamp)).map(claim, claim.metadata.name)
  - delete
  - until: leftovers.all(name, name.startsWith('PersistentVolumeClaim/'))
  - create: {replicas: 1}
  - until: done && units[0].claims == saved.claims
