version: 1
title: A workload whose units are all refused recovers when its template is fixed
why: A controller that pins the revision before the create goes on retrying the broken one.
tags: [smoke]
matrix:
  flaw: [forbidden, invalid]
always: [honest-status]
steps:
  - create:
      replicas: 2
      flaw: ${matrix.flaw}
  - until: refused >= 2
  - until: created() == 0 && !(status.observed && status.done)
  - update: v2
  - until: done && available('v2') == 2
  - expect: created() == 2
