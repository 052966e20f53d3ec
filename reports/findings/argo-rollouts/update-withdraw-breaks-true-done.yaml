# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal just before brings-up #1"
why: >-
  It says Healthy while a pod of the withdrawn canary is starting, since that ReplicaSet has yet to report it.
strategies: [canary]
requires: [rolling-update]
steps:
  - create: {replicas: 1}
  - until: done
  - hold: brings-up
  - update: v2
  - until: held || done
  - withdraw: {mayBeDenied: true}
  - heal
  - until: status.observed
