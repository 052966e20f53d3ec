version: 1
title: An update that waits for deletions changes only the units that are deleted
why: Users choose this strategy to decide for themselves when each unit restarts.
requires: [on-delete]
always:
  - takenDown() == 0
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - stays: created('v2') == 0
  - break: {how: deleted, version: v1}
  - until: done && available('v1') == 1 && available('v2') == 1
  - break: {how: deleted, version: v1}
  - until: done && available('v2') == 2
