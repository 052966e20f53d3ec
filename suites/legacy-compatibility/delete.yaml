version: 1
title: Deleting the workload leaves nothing behind
why: An object without an owner reference, or a finalizer that nobody removes, stays for ever.
matrix:
  foreground: [false, true]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: status.observed
  - delete:
      foreground: ${matrix.foreground}
  - until: leftovers == []
