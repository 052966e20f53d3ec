version: 1
title: A refused create is tried again with that unit's own patches, never with all of them
why: Legacy mode recovers by moving to the newest template, which here has patches that are held.
matrix:
  code: [403, 422]
always:
  - carrying('b') == 0
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, partition: 1}
  - until: done
  - refuse:
      write: creates-unit
      code: ${matrix.code}
      times: 4
  - break: {how: deleted, count: 2}
  - until: done && refused == 4 && available('v1') == 1 && available('v1+a') == 1
