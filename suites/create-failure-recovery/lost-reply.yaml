version: 1
title: A create whose reply is lost makes no extra unit
why: The controller is told that it failed, though the unit is there.
always:
  - honest-status
  - created() <= 2 && takenDown() == 0
steps:
  - loseReply: creates-unit
  - create: {replicas: 2}
  - until: done
  - stays: available() == 2
