version: 1
title: A rollout whose units never get ready stops where it is, and says so
why: Giving up on a unit and replacing it, or moving on without it, makes a bad version worse.
requires: [rolling-update]
always: [honest-status]
steps:
  - create: {replicas: 3}
  - until: done
  - keepUnready: v2
  - update: v2
  - until: created('v2') >= 1 && terminating() == 0 && statusTrue
  - stays:
      that: "!status.done && takenDown('v2') == 0"
      for: 1s
