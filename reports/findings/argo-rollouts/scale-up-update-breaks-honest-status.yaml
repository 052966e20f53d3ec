# Written by rollcheck explore
version: 1
title: "The rollout outlasts a scale-up by one just before update-rollouts #1"
why: >-
  A new size marks a new template as observed too, beside the updated count of the one before.
strategies: [canary]
requires: [rolling-update]
writes:
  update-rollouts: [{verbs: [update], resource: rollouts}]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - hold: update-rollouts
  - update: v2
  - until: held || done && available('v2') == 3
  - scale: {replicas: 4, mayBeDenied: true}
  - heal
  - until: done
