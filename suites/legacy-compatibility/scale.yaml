version: 1
title: Scaling up, down, to zero and back touches only the difference
why: Zero is where a count is left out of a status, and where a division goes wrong.
tags: [smoke]
steps:
  - create: {replicas: 1}
  - until: done
  - scale: 3
  - until: done
  - expect: created() == 3 && takenDown() == 0
  - scale: 2
  - until: done
  - expect: created() == 3 && takenDown() == 1
  - scale: 0
  - until: done && size(units) == 0
  - scale: 1
  - until: done && created() == 4
