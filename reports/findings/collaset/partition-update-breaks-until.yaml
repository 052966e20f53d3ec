# Written by rollcheck explore
version: 1
title: "The rollout outlasts a move of the partition just before patch-pods #1"
why: >-
  A lifecycle that has begun is not called off when a partition is raised over its pod, which stays unavailable.
strategies: [in-place]
requires: [rolling-update]
writes:
  patch-pods: [{verbs: [patch], resource: pods}]
steps:
  - create: {replicas: 2}
  - until: done
  - hold: patch-pods
  - update: v2
  - until: held || done
  - partition: {partition: 1, mayBeDenied: true}
  - heal
  - until: done
