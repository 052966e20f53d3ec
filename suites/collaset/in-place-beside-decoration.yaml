version: 1
title: An update in place restarts its own container, and ends though the sidecar runs on
why: A controller that waits for every container to restart waits for ever.
requires: [decorations, in-place, rolling-update]
steps:
  - create: {replicas: 1}
  - until: done
  - do: {action: decorate, args: {version: d1}}
  - until: done && units[0].facts.decoration == 'd1'
  - remember: {uid: "units[0].uid"}
  - update: v2
  - until: done && available('v2') == 1
  - expect: units[0].uid == saved.uid && objects('Pod')[0].status.containerStatuses.map(it, it.restartCount) == [1, 0]
