version: 1
title: A unit counts as available only after minReadySeconds, and then without being prompted
why: No event marks the moment, so the controller has to set itself a timer.
always: [honest-status]
steps:
  - create: {replicas: 1, minReadySeconds: 2}
  - until: done && status.available == 1
