version: 1
title: The current revision advances once deletions have updated every unit
why: Monitoring takes two different revisions for a rollout that is stuck.
requires: [revisions, on-delete]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {first: status.currentRevision}
  - update: v2
  - until: status.observed && status.updateRevision != saved.first
  - break: {how: deleted, count: 2}
  - until: done && available('v2') == 2
  - until: status.currentRevision == status.updateRevision
