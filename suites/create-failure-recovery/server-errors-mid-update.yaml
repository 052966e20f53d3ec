version: 1
title: Creates that fail during an update cost no more than the budget
why: Each retry sees one unit fewer, and may take that for progress.
tags: [smoke]
requires: [gradual]
always: [within-budget, honest-status]
steps:
  - create: {replicas: 2}
  - until: done
  - refuse: {write: brings-up, code: 500, times: 3}
  - update: v2
  - until: done && refused == 3
  - expect: created('v2') == 2
