# Written by rollcheck explore
version: 1
title: "The rollout outlasts another update just before takes-over #1"
why: >-
  A new revision that comes before the first has been scaled up fails the rollout for good, with no pod.
strategies: [cloneset]
requires: [rolling-update]
steps:
  - hold: takes-over
  - create: {replicas: 1}
  - until: held || done
  - update: {version: v3, mayBeDenied: true}
  - heal
  - until: done
