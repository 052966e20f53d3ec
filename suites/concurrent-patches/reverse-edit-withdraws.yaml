version: 1
title: An edit that exactly reverses a patch withdraws it, and adds no entry
why: It is how someone who keeps the template in git takes a change back.
requires: [in-place]
matrix:
  changes: [image, env]
always:
  - status.patches <= 1
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit:
      patch: a
      changes: ${matrix.changes}
  - track: {patch: a, partition: 1}
  - until: done
  - revertPatch: a
  - until: done && available('v1') == 2 && status.patches == 0
