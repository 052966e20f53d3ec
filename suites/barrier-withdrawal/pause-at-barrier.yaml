version: 1
title: A pause that races the closing write is refused or holds the next update
why: The closing write may carry a copy of the workload from before the pause.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: created('v2') == 2
  - hold: says-done
  - until: held && available('v2') == 2
  - pause: {mayBeDenied: true}
  - heal
  - until: statusTrue
  - update: v3
  - stays: "!spec.paused || (created('v3') == 0 && available('v2') == 2)"
  - resume
  - until: done && available('v3') == 2
