version: 1
title: The next batch starts only once this one is available
why: A controller that counts the pods it has made, and not those that serve, runs ahead of a broken batch.
tags: [smoke]
matrix:
  half: [2, 50%]
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 4}
  - until: done
  - kubelet: patient
  - keepUnready: {version: v2, skip: 1, count: 1}
  - update: {version: v2, batches: ["${matrix.half}", "${matrix.half}"]}
  - until: available('v2') == 1 && live('v2') == 2
  - stays: created('v2') == 2 && available('v1') >= 2
  - release
  - until: done && available('v2') == 4
  - expect: created('v2') == 4
