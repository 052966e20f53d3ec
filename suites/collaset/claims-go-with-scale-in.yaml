version: 1
title: Where claims are to go on scaling in, the removed unit's claim goes, and no other
why: A claim that stays is paid for, and the wrong one is lost data.
requires: [claim-policies]
steps:
  - create: {replicas: 2, volumeClaims: true, options: {claimsOnScaleIn: delete}}
  - until: done
  - scale: 1
  - until: done && objects('PersistentVolumeClaim').map(claim, claim.metadata.name) == units[0].claims
  - expect: "!has(objects('PersistentVolumeClaim')[0].metadata.deletionTimestamp)"
