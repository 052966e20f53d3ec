version: 1
title: A change outside the template touches no unit
why: A revision hash that covers too much restarts everything for a harmless edit.
always:
  - created() <= 2 && takenDown() == 0
steps:
  - create: {replicas: 2}
  - until: done
  - touch
  - until: done
  - stays: available('v1') == 2
