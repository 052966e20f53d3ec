version: 1
title: A crash while an update is being undone still ends on the old version
why: The new process finds units of both versions, and must tell which way they were going.
requires: [gradual]
matrix:
  when: [before, after]
  write: [takes-down, brings-up, writes-status]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - keepUnready: {version: v2, skip: 1}
  - update: v2
  - until: available('v2') == 1 && live('v2') == 2 && terminating() == 0 && statusTrue
  - kubelet: patient
  - crash:
      when: ${matrix.when}
      write: ${matrix.write}
  - withdraw
  - release
  - until: crashed
  - restart
  - until: done && available('v1') == 2
