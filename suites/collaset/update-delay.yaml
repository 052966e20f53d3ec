version: 1
title: A unit is updated only once it has been out of service for the delay, and then unprompted
why: The delay lets open connections end, and no event marks its end.
requires: [update-delay, in-place, rolling-update]
steps:
  - create: {replicas: 1, options: {updateDelaySeconds: 3600}}
  - until: done
  - update: v2
  - until: ready() == 0
  - stays: {that: "created('v2') == 0", for: 1s}
  # It counts from the same start, so on all but a slow machine some of it is left.
  - update: {options: {updateDelaySeconds: 4}}
  - until: done && available('v2') == 1
