version: 1
title: The mode goes off only with an empty journal, and not with an edit of the template
why: The patches in flight would all be rolled out at once.
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - mode: {concurrent: false, denied: ""}
  - track: {patch: a, partition: 0}
  - until: done && status.patches == 0
  - mode: {concurrent: false, version: v2, denied: ""}
  - mode: {concurrent: false}
  - until: done
  - stays: takenDown() == 2
  - update: v2
  - until: done && available('v2+a') == 2
