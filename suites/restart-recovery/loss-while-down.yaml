version: 1
title: A unit lost and a scale-up made while the controller is down are both made good
why: It never sees the unit go.
steps:
  - create: {replicas: 2}
  - until: done
  - stop
  - break: deleted
  - until: terminating() == 0
  - scale: 3
  - restart
  - until: done && created() == 4 && takenDown() == 0
