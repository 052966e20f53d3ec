version: 1
title: New units take a patch unless its policy says not to, which raises its partition
why: Otherwise the count kept without it would be made up by taking it to an old unit.
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, partition: 1}
  - track: {patch: b, partition: 1, skipsNewUnits: true}
  - until: done
  - remember: {moved: takenDown()}
  - scale: 4
  - until: done && available('v1+a') == 2 && carrying('b') == 1
  - expect: tracks.a.partition == 1 && tracks.b.partition == 3 && takenDown() == saved.moved
