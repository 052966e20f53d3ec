version: 1
title: A crash while scaling up makes no extra unit
why: The new process does not know what the old one had asked for.
matrix:
  when: [before, after]
always:
  - created() <= 3 && takenDown() == 0
steps:
  - create: {replicas: 1}
  - until: done
  - crash:
      when: ${matrix.when}
      write: creates-unit
  - scale: 3
  - until: crashed
  - restart
  - until: done
