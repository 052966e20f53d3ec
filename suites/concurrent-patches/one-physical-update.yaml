version: 1
title: All that is due on a unit is done in one update
why: A restart for each patch multiplies the disruption.
always:
  - created('v1+a') == 0 && created('v1+b') == 0
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - until: done
  - stop
  - track: {patch: a, partition: 1}
  - track: {patch: b, partition: 1}
  - restart
  - until: done && available('v1+a+b') == 1 && takenDown() == 1
