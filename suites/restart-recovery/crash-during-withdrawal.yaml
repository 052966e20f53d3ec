version: 1
title: A crash while an update is being undone still ends on the old version
why: The new process finds units of both versions, and must tell which way they were going.
requires: [gradual]
matrix:
  when: [before, after]
  write: [takes-down, creates-unit, writes-status]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - update: v2
  - until: available('v2') == 1 && created('v2') == 2
  - crash:
      when: ${matrix.when}
      write: ${matrix.write}
  - withdraw
  - until: crashed
  - restart
  - until: done && available('v1') == 2
