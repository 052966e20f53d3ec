version: 1
title: A withdrawal just after the closing write is refused or carried out, never dropped
why: The controller is about to clean up after the update, and forget what came before it.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: created('v2') == 2
  - hold: {when: after, write: says-done}
  - until: held
  - withdraw: {mayBeDenied: true}
  - heal
  - until: "done && available(denied ? 'v2' : 'v1') == 2"
