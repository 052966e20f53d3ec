version: 1
title: A track's counts and conditions follow it from start to withdrawal
why: They are all that a user has to tell one track from another.
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - mode: {concurrent: true}
  - edit: a
  - keepUnready: {version: v1+a, skip: 1}
  - track: {patch: a, partition: 1}
  - until: >-
      [tracks.a.selected, tracks.a.updated, tracks.a.ready, tracks.a.available] == [2, 2, 1, 1] &&
      'Progressing' in tracks.a.conditions && status.currentRevision != status.updateRevision
  - release
  - until: tracks.a.available == 2 && 'Available' in tracks.a.conditions && done
  - track: {patch: a, paused: true}
  - until: "'Paused' in tracks.a.conditions"
  - track: {patch: a, paused: false}
  - keepUnready: v1
  - withdrawPatch: a
  - until: "'Withdrawing' in tracks.a.conditions && !('Paused' in tracks.a.conditions) && available() == 2"
