version: 1
title: A crash while a patch is withdrawn ends with it gone, and the other track where it was
why: The template no longer shows what is being taken off.
matrix:
  when: [before, after]
  write: [brings-up, compacts]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, partition: 1}
  - track: {patch: b, partition: 1}
  - until: done
  - crash:
      when: ${matrix.when}
      write: ${matrix.write}
  - withdrawPatch: a
  - until: crashed
  - restart
  - until: done && status.patches == 1 && available('v1') == 1 && available('v1+b') == 1
