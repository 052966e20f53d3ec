version: 1
title: A crash while the plan is verified, takes over or finalizes loses nothing
why: Each of those phases is several writes, and the next process must pick up between any two.
requires: [takes-over]
matrix:
  when: [before, after]
  write: [any, takes-over, releases, says-done]
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - crash:
      when: ${matrix.when}
      write: ${matrix.write}
  - update: {version: v2, batches: [1, 1]}
  - until: crashed
  - restart
  - until: done && available('v2') == 2 && !status.facts.takenOver
  - expect: created('v2') == 2 && takenDown() == 2
