version: 1
title: An update that crashed after its first take-down ends, though the workload was scaled meanwhile
why: The units that are left happen to match the new count, which can look like nothing to do.
requires: [gradual]
steps:
  - kubelet: eager
  - create: {replicas: 5}
  - until: done
  - kubelet: patient
  - crash: {when: after, write: takes-down}
  - update: v2
  - until: crashed
  - scale: 4
  - restart
  - until: done && available('v2') == 4
