version: 1
title: A new workload gets exactly the units that it asks for
why: An extra unit, even a short-lived one, runs the user's code one time too many.
always:
  - created() <= 3 && takenDown() == 0
steps:
  - create: {replicas: 3}
  - until: done && available('v1') == 3
