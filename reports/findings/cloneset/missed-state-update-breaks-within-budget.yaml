# Written by rollcheck explore
version: 1
title: The rollout outlasts units that move unseen
why: >-
  It makes a pod unready for an update in place. With a stale cache the update then conflicts, the pod still looks
  ready, and it may do the same to another. That is by chance, so use --repeat.
strategies: [in-place]
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - freezeWatch: units
  - update: v2
  - stays: true
  - expireWatch: units
  - until: done
