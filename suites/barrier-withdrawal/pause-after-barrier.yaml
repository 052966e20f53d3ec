version: 1
title: A pause just after the closing write is refused or holds the next update
why: With no rollout under way, the controller may see nothing to pause.
requires: [rolling-update]
steps:
  - create: {replicas: 1}
  - until: done
  - update: v2
  - until: created('v2') == 1
  - hold: {when: after, write: says-done}
  - until: held
  - pause: {mayBeDenied: true}
  - heal
  - until: statusTrue
  - update: v3
  - stays: "!spec.paused || (created('v3') == 0 && available('v2') == 1)"
  - resume
  - until: done && available('v3') == 1
