# Written by rollcheck explore
version: 1
title: "The rollout outlasts a scale-down by one just before update-rollouts-status #1"
why: >-
  A new size marks a new template as observed too, beside the updated count of the one before.
strategies: [canary]
requires: [rolling-update]
writes:
  update-rollouts-status: [{verbs: [update], resource: rollouts/status}]
steps:
  - create: {replicas: 2}
  - until: done
  - hold: update-rollouts-status
  - update: v2
  - until: held || done
  - scale: {replicas: 1, mayBeDenied: true}
  - heal
  - until: done
