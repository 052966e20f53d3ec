version: 1
title: A unit that was never created takes the fixed template, though the partition holds it back
why: There is no old unit to keep, and the old template will never be accepted.
requires: [retries-fixed-template]
matrix:
  flaw: [forbidden, invalid]
steps:
  - create:
      replicas: 1
      partition: 1
      flaw: ${matrix.flaw}
  - until: refused >= 2
  - update: v2
  - until: available('v2') == 1 && statusTrue
