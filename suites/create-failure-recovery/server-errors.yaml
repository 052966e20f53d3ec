version: 1
title: Creates that fail for a while are tried again, and make no extra unit
why: A controller that waits for the event of a create that failed waits until its cache gives up.
matrix:
  code: [500, 429]
always:
  - honest-status
  - created() <= 2
steps:
  - refuse:
      write: creates-unit
      code: ${matrix.code}
      times: 3
  - create: {replicas: 2}
  - until: done && refused == 3
