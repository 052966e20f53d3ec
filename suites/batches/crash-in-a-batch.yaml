version: 1
title: A crash in any batch neither repeats it nor skips ahead
why: The current batch is written down in one place, and acted on in another.
matrix:
  when: [before, after]
  write: [brings-up, takes-down]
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
  - until: done && available('v2') == 2
  - expect: created('v2') == 2 && takenDown() == 2
