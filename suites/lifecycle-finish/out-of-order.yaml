version: 1
title: A rollout ends whatever the order in which units get ready and go
why: A controller may assume that what it started first finishes first.
requires: [rolling-update]
matrix:
  order: [newest, random]
steps:
  - kubelet:
      order: ${matrix.order}
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: done && created() == 6
