version: 1
title: The status follows a unit that turns unready after the rollout has ended
why: A controller that stops looking once it is done leaves a healthy status over an outage.
always: [honest-status]
steps:
  - create: {replicas: 2}
  - until: done
  - break: unready
  - until: status.ready == 1 && statusTrue
  - release
  - until: done && created() == 2
