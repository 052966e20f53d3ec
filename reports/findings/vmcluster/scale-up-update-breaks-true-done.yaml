# Written by rollcheck explore
version: 1
title: "The rollout outlasts a scale-up by one just before patch-vmclusters #1"
why: >-
  A spec that arrives during one of its own patches is marked as observed, and it reports success for the spec before.
strategies: [rolling]
requires: [rolling-update]
writes:
  patch-vmclusters: [{verbs: [patch], resource: vmclusters}]
steps:
  - create: {replicas: 1}
  - until: done
  - hold: patch-vmclusters
  - update: v2
  - until: held || done
  - scale: {replicas: 2, mayBeDenied: true}
  - heal
  - until: done
