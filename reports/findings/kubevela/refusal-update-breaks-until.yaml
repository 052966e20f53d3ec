# Written by rollcheck explore
version: 1
title: "The rollout outlasts a 429 for says-done #1"
why: >-
  It deletes the old Deployment before it records success, and without that Deployment it never finishes.
strategies: [deployment]
requires: [rolling-update]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - refuse: {write: says-done, code: 429, times: 1}
  - update: v2
  - until: done && available('v2') == 3
  - expect: created('v2') == 3 && takenDown() == 3
  - expect: takenDown(spec.version) == 0 && size(objects('ControllerRevision')) <= 2 && size(objects('Deployment')) <= 2
