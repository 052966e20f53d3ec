version: 1
title: A track advances over units whose Ready condition has no time
why: The field is optional, and units are sorted by it.
steps:
  - kubelet: {pace: eager, omitsTimes: true}
  - create: {replicas: 3}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, partition: 1}
  - until: done && available('v1+a') == 2
