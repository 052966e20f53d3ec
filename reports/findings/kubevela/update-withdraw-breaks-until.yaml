# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal just before delete-deployments #1"
why: >-
  It deletes the old Deployment before it records success, and without that Deployment it never finishes.
strategies: [deployment]
requires: [rolling-update]
writes:
  delete-deployments: [{verbs: [delete], resource: deployments}]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - hold: delete-deployments
  - update: v2
  - until: held || done && available('v2') == 3
  - withdraw: {mayBeDenied: true}
  - heal
  - until: status.observed
  - remember: {restarts: takenDown(spec.version)}
  - until: done
  - expect: takenDown(spec.version) == saved.restarts && size(objects('ControllerRevision')) <= 3 && size(objects('Deployment')) <= 3
