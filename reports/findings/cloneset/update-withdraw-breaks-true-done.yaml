# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal just before update-clonesets-status #1"
why: >-
  It deletes a pod for an update that has been taken back, and then counts that pod as available.
strategies: [recreate]
requires: [rolling-update]
writes:
  update-clonesets-status: [{verbs: [update], resource: clonesets/status}]
steps:
  - create: {replicas: 1}
  - until: done
  - hold: update-clonesets-status
  - update: v2
  - until: held || done
  - withdraw: {mayBeDenied: true}
  - heal
  - until: status.observed
