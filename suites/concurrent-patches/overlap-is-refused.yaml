version: 1
title: An edit to a field that a patch owns is refused, with that patch named
why: Two patches of one field could not be applied or withdrawn apart.
requires: [in-place]
matrix:
  changes: [image, env, annotation]
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - mode: {concurrent: true}
  - edit:
      patch: a
      changes: ${matrix.changes}
  - edit:
      patch: a
      changes: ${matrix.changes}
      denied: ""
  - expect: denial.contains(tracks.a.id)
  - until: done && status.patches == 1
