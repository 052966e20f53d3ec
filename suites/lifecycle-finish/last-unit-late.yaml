version: 1
title: A rollout is not done while its last unit is unready, and ends when that gets ready
why: Every unit is at the new version by then, and one event is all that the controller gets.
tags: [smoke]
requires: [rolling-update]
always: [honest-status]
steps:
  - create: {replicas: 2}
  - until: done
  - keepUnready: {version: v2, skip: 1}
  - update: v2
  - until: live('v2') == 2 && available('v2') == 1 && statusTrue
  - stays: "!status.done"
  - release
  - until: done
