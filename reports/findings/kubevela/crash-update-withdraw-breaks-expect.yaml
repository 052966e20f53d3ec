# Written by rollcheck explore
version: 1
title: "The rollout outlasts a withdrawal upon a crash after creates-unit #1"
why: >-
  Reverting an update first scales the healthy old Deployment to 0, so every pod restarts.
strategies: [deployment]
requires: [rolling-update]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - crash: {write: creates-unit, when: after}
  - update: v2
  - until: crashed || done && available('v2') == 3
  - withdraw: {mayBeDenied: true}
  - restart
  - until: status.observed
  - remember: {restarts: takenDown(spec.version)}
  - until: done
  - expect: takenDown(spec.version) == saved.restarts && size(objects('ControllerRevision')) <= 3 && size(objects('Deployment')) <= 3
