version: 1
title: A withdrawal that races the compaction of a patch is refused or carried out, never dropped
why: The status already shows the barrier, so admission may fold the patch before it reads the request.
tags: [smoke]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - hold: compacts
  - edit: a
  - track: {patch: a, partition: 0}
  - until: held && tracks.a.available == 2
  - withdrawPatch: {patch: a, mayBeDenied: true}
  - heal
  - until: "done && available(denied ? 'v1+a' : 'v1') == 2 && status.patches == 0"
