# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal just before patch-vmclusters-status #1"
why: >-
  A spec that arrives during one of its own patches is marked as observed, and it reports success for the spec before.
strategies: [rolling]
requires: [rolling-update]
writes:
  patch-vmclusters-status: [{verbs: [patch], resource: vmclusters/status}]
steps:
  - create: {replicas: 1}
  - until: done
  - hold: patch-vmclusters-status
  - update: v2
  - until: held || done
  - withdraw: {mayBeDenied: true}
  - heal
  - until: status.observed
