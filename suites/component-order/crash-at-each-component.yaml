version: 1
title: The order holds across a crash at the start of any component
why: The next process must work out whose turn it is.
matrix:
  when: [before, after]
  skip: [0, 1, 2]
always: [in-component-order, within-budget]
steps:
  - kubelet: eager
  - create: {components: [{replicas: 1}, {replicas: 1}, {replicas: 1}]}
  - until: done
  - kubelet: patient
  - crash:
      when: ${matrix.when}
      write: takes-down
      skip: ${matrix.skip}
  - update: v2
  - until: crashed
  - restart
  - until: done && available('v2') == 3
  - expect: created('v2') == 3
