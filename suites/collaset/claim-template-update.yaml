version: 1
title: A change to the claim template alone gives each unit a new claim, and the old one goes
why: The pod template is as it was, so nothing in the pod looks out of date.
requires: [claim-updates]
steps:
  - create: {replicas: 1, volumeClaims: true, options: {claimsOnScaleIn: delete}}
  - until: done
  - update: {options: {claimSize: 2Mi}}
  - until: >-
      done && objects('PersistentVolumeClaim').map(claim, [claim.metadata.name, claim.spec.resources.requests.storage]) ==
        units[0].claims.map(claim, [claim, '2Mi'])
  - expect: created() == 2
