# Written by rollcheck explore
version: 1
title: "The rollout outlasts a scale-up by one upon a crash before deletes-unit #1"
why: >-
  A new size during an update makes it forget the old Deployment, and it reports success with the old pods left.
strategies: [deployment]
requires: [rolling-update]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - crash: {write: deletes-unit, when: before}
  - update: v2
  - until: crashed || done && available('v2') == 3
  - scale: {replicas: 4, mayBeDenied: true}
  - restart
  - until: done
  - expect: takenDown(spec.version) == 0 && size(objects('ControllerRevision')) <= 3 && size(objects('Deployment')) <= 3
