version: 1
title: A second update takes a unit through a new lifecycle, though its last has not ended
why: What is left of the old one says that the unit may have traffic again.
requires: [lifecycle-holds, in-place, rolling-update]
steps:
  - create: {replicas: 1}
  - until: done
  - do: {action: holdLifecycleEnd, on: units}
  - update: v2
  - until: ready('v2') == 1 && units[0].midLifecycle
  - keepUnready: {version: v3, beforeRestart: true}
  - update: v3
  - until: created('v3') == 1
  # The old container still runs, so only the lifecycle keeps traffic away.
  - stays: {that: "ready() == 0", for: 1s}
  - release
  - do: {action: releaseLifecycleEnd, on: units}
  - until: done && available('v3') == 1
