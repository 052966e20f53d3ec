version: 1
title: The mode goes on only when the rollout is stable, and not with an edit of the template
why: Base has to be the one template that every unit runs.
requires: [in-place]
steps:
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true, patch: a, denied: ""}
  - update: {version: v2, partition: 1}
  - until: done
  - mode: {concurrent: true, denied: ""}
  - partition: 0
  - until: done
  - mode: {concurrent: true}
  - until: done
  - stays: takenDown() == 2 && status.patches == 0
