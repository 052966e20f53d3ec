version: 1
title: An update made during a pause waits for the resume
why: Users pause to gather several edits into one rollout.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - pause
  - until: status.observed
  - update: v2
  - stays: created('v2') == 0 && takenDown() == 0
  - resume
  - until: done && available('v2') == 2
