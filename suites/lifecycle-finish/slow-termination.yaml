version: 1
title: A unit that is slow to terminate frees no budget, and the rollout ends when it has gone
why: It still says that it is ready, though it gets no traffic.
requires: [rolling-update, new-units]
steps:
  - create: {replicas: 2}
  - until: done
  - keepTerminating: {count: 1}
  - update: v2
  - until: terminating() >= 1
  - stays: created('v2') <= 2 && takenDown('v2') == 0
  - release
  - until: done && created() == 4
