# Written by rollcheck explore
version: 1
title: "The rollout outlasts a pause just before update-rollouts-status #1"
why: >-
  The write that records a pause marks the new template as observed, beside the counts of the one before.
strategies: [canary]
requires: [rolling-update]
writes:
  update-rollouts-status: [{verbs: [update], resource: rollouts/status}]
steps:
  - create: {replicas: 1}
  - until: done
  - hold: update-rollouts-status
  - update: v2
  - until: held || done
  - pause: {mayBeDenied: true}
  - heal
  - until: status.observed
