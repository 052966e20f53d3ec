version: 1
title: A crash while scaling out gives the new units the patches that their policies say
why: After a restart, a missing unit looks the same whether it is new or was lost.
matrix:
  when: [before, after]
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: b, skipsNewUnits: true}
  - until: done
  - crash:
      when: ${matrix.when}
      write: creates-unit
  - scale: 3
  - until: crashed
  - restart
  - until: done && available('v1') == 1 && available('v1+a') == 2 && takenDown() == 0
