version: 1
title: A track's partition takes the higher IDs first, and raising it takes the patch off again
why: In legacy mode a raised partition rolls nothing back, so this is easy to miss.
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, partition: 1}
  - until: done && units.map(unit, unit.version) == ['v1', 'v1+a', 'v1+a']
  - track: {patch: a, partition: 2}
  - until: done && units.map(unit, unit.version) == ['v1', 'v1', 'v1+a']
