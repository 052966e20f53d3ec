version: 1
title: An included unit keeps a claim that the template lacks, until it is updated
why: The claim is in use, though it looks left over.
requires: [exclusion, claim-updates]
steps:
  - create: {replicas: 1, partition: 1, volumeClaims: true, options: {claimName: earlier}}
  - until: done
  - remember: {chosen: "[units[0].name]", claims: "units[0].claims"}
  - update: {replicas: 0, options: {exclude: chosen}}
  - until: done
  - update: {version: v2, replicas: 1, options: {claimName: later, exclude: null, include: chosen}}
  - until: done && units[0].name in saved.chosen
  - stays: >-
      saved.claims == objects('PersistentVolumeClaim')
        .filter(claim, has(claim.metadata.ownerReferences) && !has(claim.metadata.deletionTimestamp))
        .map(claim, claim.metadata.name)
  - partition: 0
  - until: >-
      done && units[0].claims != saved.claims &&
      objects('PersistentVolumeClaim').map(claim, claim.metadata.name) == units[0].claims
