# Written by rollcheck explore
version: 1
title: "The rollout outlasts a scale-down by one just before takes-down #1"
why: >-
  A scale-down that lands just before its own is taken as already done, and the update never resumes. See
  https://github.com/kubernetes/kubernetes/issues/102551.
strategies: [rolling]
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - hold: takes-down
  - update: v2
  - until: held || done
  - scale: {replicas: 1, mayBeDenied: true}
  - heal
  - until: done
