version: 1
title: Going back to an earlier version is a rollout like any other
why: The controller finds an old revision to reuse, and may take that for having nothing to do.
tags: [smoke]
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: done
  - update: v1
  - until: done && available('v1') == 2
  - expect: created('v1') == 4 && takenDown() == 4
