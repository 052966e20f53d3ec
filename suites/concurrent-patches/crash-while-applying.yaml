version: 1
title: A crash while a patch rolls out and is folded loses nothing, and repeats nothing
why: Which unit is to have which patch must be in the cluster before any unit is touched.
matrix:
  when: [before, after]
  write: [any, brings-up, takes-down, compacts]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - mode: {concurrent: true}
  - edit: a
  - until: done
  - crash:
      when: ${matrix.when}
      write: ${matrix.write}
  - track: {patch: a, partition: 0}
  - until: crashed
  - restart
  - until: done && status.patches == 0 && available('v1+a') == 2
  - expect: created('v1+a') == 2 && takenDown() == 2
