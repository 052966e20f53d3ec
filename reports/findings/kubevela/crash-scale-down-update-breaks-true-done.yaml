# Written by rollcheck explore
version: 1
title: "The rollout outlasts a scale-down by one upon a crash after takes-over #1"
why: >-
  A new size during an update makes it forget the old Deployment, and it reports success with the old pods left.
strategies: [deployment]
requires: [rolling-update]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - crash: {write: takes-over, when: after}
  - update: v2
  - until: crashed || done && available('v2') == 3
  - scale: {replicas: 2, mayBeDenied: true}
  - restart
  - until: done
  - expect: takenDown(spec.version) <= 1 && size(objects('ControllerRevision')) <= 2 && size(objects('Deployment')) <= 2
