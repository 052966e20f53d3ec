version: 1
title: A raised partition that races the compaction of a patch is refused or carried out, never dropped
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
  - track: {patch: a, partition: 1, mayBeDenied: true}
  - heal
  - until: "done && available('v1+a') == (denied ? 2 : 1)"
  - stays: denied || status.patches == 1
