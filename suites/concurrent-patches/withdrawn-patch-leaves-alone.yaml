version: 1
title: A withdrawn patch leaves the journal once no unit carries it, and takes no other along
why: It must neither wait for the barrier nor be taken for one.
always:
  - carrying('a') == 0 || 'a' in tracks
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, partition: 0}
  - until: done
  - withdrawPatch: a
  - until: done && status.patches == 1 && 'b' in tracks && available('v1') == 2
