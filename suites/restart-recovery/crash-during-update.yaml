version: 1
title: A crash at any kind of write leaves an update within its budgets, and it still ends
why: What a controller keeps in memory between two writes is gone after a restart.
requires: [rolling-update]
matrix:
  when: [before, after]
  write: [records-revision, takes-down, brings-up, writes-status, says-done]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - crash:
      when: ${matrix.when}
      write: ${matrix.write}
  - update: v2
  - until: crashed
  - restart
  - until: done && available('v2') == 2
  - expect: created('v2') == 2 && takenDown() == 2
