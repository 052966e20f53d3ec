version: 1
title: A pause that races the compaction of a patch is refused or carried out, never dropped
why: The status already shows the barrier, so admission may fold the patch before it reads the request.
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - hold: compacts
  - edit: a
  - track: {patch: a, partition: 0}
  - until: held && tracks.a.available == 2
  - track: {patch: a, paused: true, mayBeDenied: true}
  - heal
  - stays: "denied || (status.patches == 1 && tracks.a.paused)"
  - until: statusTrue && available('v1+a') == 2
