version: 1
title: A unit is updated only once it has been out of service for the delay, and then unprompted
why: The delay lets open connections end, and no event marks its end.
requires: [update-delay, lifecycle-holds, in-place, rolling-update]
steps:
  - create: {replicas: 1, options: {updateDelaySeconds: 3}}
  - until: done
  # The hold makes sure that the delay starts after the time that is remembered.
  - do: {action: holdLifecycle, on: units}
  - update: v2
  - until: ready() == 0
  - remember:
      drained: objects('Pod')[0].status.conditions.filter(it, it.type == 'Ready')[0].lastTransitionTime
  - do: {action: releaseLifecycle, on: units}
  - until: done && available('v2') == 1
  - expect: >-
      timestamp(objects('Pod')[0].status.containerStatuses[0].state.running.startedAt) >=
        timestamp(saved.drained) + duration('3s')
