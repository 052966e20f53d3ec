version: 1
title: Patches are folded together once all are everywhere, and that is no withdrawal
why: The write that drops their entries looks like a user's removal of them.
always:
  - status.patches != 1 || size(spec.patches) < 2 || created() == 2
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, partition: 0}
  - track: {patch: b, partition: 1}
  - until: done
  - stays: status.patches == 2
  - track: {patch: b, partition: 0}
  - until: done && status.patches == 0 && status.currentRevision == status.updateRevision
  - stays: available('v1+a+b') == 2
  - scale: 3
  - until: done && available('v1+a+b') == 3
