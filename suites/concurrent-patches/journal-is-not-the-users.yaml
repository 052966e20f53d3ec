version: 1
title: A user who adds, alters or removes an entry is refused
why: Only the controller's own compaction may drop one, and only admission may make one.
requires: [in-place]
matrix:
  action: [forgeEntry, alterEntry, removeEntry]
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - do:
      action: ${matrix.action}
      patch: a
      denied: ""
  - until: done && status.patches == 1
