# Written by rollcheck explore
version: 1
title: "The rollout outlasts a 429 for create-replicasets #1"
why: >-
  The write that records a refused ReplicaSet marks the new template as observed, beside the counts of the one before.
strategies: [canary]
requires: [rolling-update]
writes:
  create-replicasets: [{verbs: [create], resource: replicasets}]
steps:
  - create: {replicas: 1}
  - until: done
  - refuse: {write: create-replicasets, code: 429, times: 1}
  - update: v2
  - until: done
