version: 1
title: A withdrawal that races the closing write is refused or carried out, never dropped
why: Every unit is updated, and the write that says so was decided before the withdrawal.
tags: [smoke]
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: created('v2') == 2
  - hold: says-done
  - until: held && available('v2') == 2
  - withdraw: {mayBeDenied: true}
  - heal
  - until: "done && available(denied ? 'v2' : 'v1') == 2"
