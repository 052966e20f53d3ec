# Written by rollcheck explore
version: 1
title: "The rollout outlasts a scale-down by one just before delete-deployments #1"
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
  - scale: {replicas: 2, mayBeDenied: true}
  - heal
  - until: done
  - expect: takenDown(spec.version) <= 1 && size(objects('ControllerRevision')) <= 2 && size(objects('Deployment')) <= 2
