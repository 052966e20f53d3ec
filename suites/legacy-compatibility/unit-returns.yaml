version: 1
title: A unit that is deleted, fails or succeeds is replaced, once
why: A pod that ends with exit code 0, as many do when their node shuts down, is just as gone.
matrix:
  how: [deleted, failed, succeeded]
always:
  - takenDown() == 0 && created() <= 3
steps:
  - create: {replicas: 2}
  - until: done
  - break:
      how: ${matrix.how}
  - until: created('v1') == 3 && available('v1') == 2 && statusTrue
