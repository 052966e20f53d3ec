version: 1
title: An origin and its replacement count as one, and a replacement is no scale-out
why: Counted as two, they fill the partition or raise it.
requires: [replace]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, partition: 1, skipsNewUnits: true}
  - until: done
  - keepUnready: {}
  - do: {action: replace, on: "units[1]"}
  - until: live() == 3 && statusTrue
  - stays: >-
      live('v1') == 1 && live('v1+a') == 2 && status.replicas == 2 &&
      tracks.a.selected == 1 && tracks.a.partition == 1
  - release
  - until: done && available('v1+a') == 1
