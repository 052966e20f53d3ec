version: 1
title: A restart at rest touches no unit
why: A controller that acts on a half-filled cache, or hashes differently each time, rolls everything.
matrix:
  signal: [kill, term]
always:
  - created() <= 2 && takenDown() == 0
steps:
  - create: {replicas: 2}
  - until: done
  - stop: ${matrix.signal}
  - restart
  # A status that has observed this shows that the new process has been through the workload.
  - touch
  - until: done
  - stays: available() == 2
