version: 1
title: A unit lost and a scale-up made while the controller is down are both made good
why: It never sees the unit go.
steps:
  - create: {replicas: 2}
  - until: done
  - stop
  - break: deleted
  - until: size(units) == 1
  - scale: 3
  - restart
  - until: done && created() == 4 && takenDown() == 0
