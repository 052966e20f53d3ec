version: 1
title: A crash while scaling down takes no extra unit
why: The new process finds a terminating unit, and may count it as still to go.
matrix:
  when: [before, after]
always:
  - created() <= 3 && takenDown() <= 2
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - kubelet: patient
  - crash:
      when: ${matrix.when}
      write: deletes-unit
  - scale: 1
  - until: crashed
  - restart
  - until: done
