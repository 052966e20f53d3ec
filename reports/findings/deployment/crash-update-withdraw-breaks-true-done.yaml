# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal upon a crash before update-deployments-status #1"
why: >-
  After a restart, the status is summed from a ReplicaSet that has yet to report its own scale-down, so it says done while
  every pod is being deleted.
strategies: [recreate]
requires: [rolling-update]
writes:
  update-deployments-status: [{verbs: [update], resource: deployments/status}]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - crash: {write: update-deployments-status, when: before}
  - update: v2
  - until: crashed || done && available('v2') == 3
  - withdraw: {mayBeDenied: true}
  - restart
  - until: status.observed
