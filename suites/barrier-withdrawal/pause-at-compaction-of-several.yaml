version: 1
title: A pause that races the compaction of several patches is refused or carried out, never dropped
why: They are folded together, so one that leaves the barrier must take the others out of it too.
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - hold: compacts
  - edit: a
  - edit: b
  - track: {patch: b, partition: 0}
  - track: {patch: a, partition: 0}
  - until: held && tracks.a.available == 2
  - track: {patch: a, paused: true, mayBeDenied: true}
  - heal
  - stays: "denied || (status.patches == 2 && tracks.a.paused)"
  - until: statusTrue && available('v1+a+b') == 2
