version: 1
title: A replacement gets a claim and an identity of its own, and its origin's go
why: Claims are kept for a unit that will return, and an origin never does.
requires: [replace, identity-records]
steps:
  - create: {replicas: 1, volumeClaims: true}
  - until: done
  - remember: {claims: "units[0].claims"}
  - do: {action: replace, on: units}
  - until: >-
      done && created() == 2 && units[0].facts.replaces == '' && units[0].claims != saved.claims &&
      objects('PersistentVolumeClaim').map(claim, claim.metadata.name) == units[0].claims &&
      status.facts.identities == [units[0].identity]
