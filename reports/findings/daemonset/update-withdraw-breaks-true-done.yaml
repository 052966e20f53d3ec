# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal just before update-daemonsets-status #1"
why: >-
  A terminating pod counts as updated and available, so the rollout is said to be done with no pod serving.
strategies: [rolling]
requires: [rolling-update]
writes:
  update-daemonsets-status: [{verbs: [update], resource: daemonsets/status}]
steps:
  - create: {replicas: 1}
  - until: done
  - hold: update-daemonsets-status
  - update: v2
  - until: held || done
  - withdraw: {mayBeDenied: true}
  - heal
  - until: status.observed
