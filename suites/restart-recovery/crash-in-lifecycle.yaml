version: 1
title: A crash at either end of a unit's lifecycle leaves none open
why: The label is on the pod, and the reason for it was in memory.
requires: [lifecycle-holds, in-place, rolling-update]
matrix:
  when: [before, after]
  write: [starts-lifecycle, ends-lifecycle]
steps:
  - create: {replicas: 2}
  - until: done
  - crash:
      when: ${matrix.when}
      write: ${matrix.write}
  - update: v2
  - until: crashed
  - restart
  - until: done && created('v2') == 2
