version: 1
title: A withdrawal just after the closing write is refused or carried out, never dropped
why: The controller has finished with the update, and may have forgotten what came before it.
requires: [rolling-update]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: status.observed && status.done
  - withdraw: {mayBeDenied: true}
  - until: "done && available(denied ? 'v2' : 'v1') == 2"
