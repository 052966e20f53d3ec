version: 1
title: An upgrade of the controller touches no unit at rest, and nor does the way back
why: A release that hashes or defaults a template differently restarts every pod in the cluster.
always:
  - created() <= 2 && takenDown() == 0
steps:
  - restartPrevious
  - create: {replicas: 2}
  - until: done
  - restart
  # A status that has observed this shows that the new process has been through the workload.
  - touch
  - until: done
  - stays: available() == 2
  - restartPrevious
  - touch
  - until: done
  - stays: available() == 2
