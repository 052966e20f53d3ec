version: 1
title: A rollout ends with true counts, nothing half-done and no further writes
why: Pipelines move on when the status says so, and a write loop loads the cluster for ever.
requires: [rolling-update]
always: [honest-status]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: done
  - stays:
      that: >-
        done && status.replicas == 2 && status.updated == 2 && status.available == 2 &&
        units.all(unit, unit.version == 'v2' && !unit.midLifecycle)
      for: 1500ms
