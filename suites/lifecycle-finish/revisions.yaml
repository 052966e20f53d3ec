version: 1
title: The current revision advances when the last unit is updated, and not before
why: Rollbacks and partitions build units from the current revision.
requires: [revisions, gradual]
steps:
  - create: {replicas: 2}
  - until: done && status.currentRevision == status.updateRevision
  - remember: {first: status.currentRevision}
  - always: live('v1') == 0 || available('v2') == 2 || status.currentRevision == saved.first
  - update: v2
  - until: done && status.updateRevision != saved.first
  - until: status.currentRevision == status.updateRevision
