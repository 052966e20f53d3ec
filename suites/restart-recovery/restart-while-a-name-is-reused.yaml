version: 1
title: A restart while one unit is going and another is starting takes down no updated unit
why: A controller that lists the old units and later deletes them by name can hit a successor.
requires: [max-unavailable, stable-names, new-units]
steps:
  - create: {replicas: 3, maxUnavailable: 2}
  - until: done
  - always: takenDown('v2') == 0
  - keepTerminating: {version: v1, count: 1}
  - keepUnready: v2
  - update: v2
  - until: terminating('v1') == 1 && live('v2') == 1
  - restart
  - stays: terminating('v1') == 1
  - release
  - until: done
