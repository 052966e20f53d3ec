version: 1
title: A withdrawal that races the compaction of several patches is refused or carried out, never dropped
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
  - withdrawPatch: {patch: a, mayBeDenied: true}
  - heal
  - until: "done && available(denied ? 'v1+a+b' : 'v1+b') == 2 && status.patches == 0"
