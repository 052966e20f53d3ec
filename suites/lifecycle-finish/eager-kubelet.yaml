version: 1
title: A rollout ends when units get ready and go at once
why: Events then arrive while the controller is still acting on the one before.
requires: [rolling-update]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: done && created() == 6
