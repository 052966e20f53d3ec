# Written by rollcheck explore
version: 1
title: "The rollout outlasts the deletion of a unit just before update-statefulsets-status #1"
why: >-
  With Parallel, an update takes a pod down though one with a lower ordinal is unready. See
  https://github.com/kubernetes/kubernetes/issues/96218.
strategies: [parallel]
requires: [rolling-update]
writes:
  update-statefulsets-status: [{verbs: [update], resource: statefulsets/status}]
steps:
  - create: {replicas: 3}
  - until: done
  - hold: update-statefulsets-status
  - update: v2
  - until: held || done
  - break: deleted
  - heal
  - until: done
