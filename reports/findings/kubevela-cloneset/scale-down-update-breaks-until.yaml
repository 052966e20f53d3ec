version: 1
title: "The rollout outlasts a scale-down by one just before records-revision #1"
why: >-
  Over a CloneSet, a new size that comes together with a new revision fails the rollout for good.
strategies: [cloneset]
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - hold: records-revision
  - update: v2
  - until: held || done
  - scale: {replicas: 1, mayBeDenied: true}
  - heal
  - until: done
