version: 1
title: Each edit of the template becomes a patch of one field, held back from every unit
why: Maps and keyed lists must be compared by key, or one edit owns its neighbours' fields.
requires: [in-place]
always:
  - takenDown() == 0
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: {patch: b, changes: env}
  - edit: {patch: c, changes: env}
  - edit: {patch: d, changes: annotation}
  - edit: {patch: e, changes: annotation}
  - until: done && status.patches == 5 && size(tracks) == 5
  - stays: tracks.all(name, tracks[name].partition == 2 && size(tracks[name].fields) == 1)
