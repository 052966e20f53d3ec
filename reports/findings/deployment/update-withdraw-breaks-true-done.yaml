# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal just before takes-down #1"
why: >-
  The status is summed from ReplicaSets that have yet to report their own scale-down, so it says done while pods are
  being deleted.
strategies: [recreate]
requires: [rolling-update]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - hold: takes-down
  - update: v2
  - until: held || done && available('v2') == 3
  - withdraw: {mayBeDenied: true}
  - heal
  - until: status.observed
