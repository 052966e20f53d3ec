version: 1
title: A unit that is restarting in place ends its lifecycle, though a partition is raised over it
why: It is no longer among the units to update, and those are all that the controller finishes.
requires: [in-place, rolling-update]
steps:
  - create: {replicas: 1}
  - until: done
  - keepUnready: {version: v2, beforeRestart: true}
  - update: v2
  - until: created('v2') == 1
  - partition: 1
  - until: status.observed
  - release
  - until: done
