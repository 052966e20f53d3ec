version: 1
title: Each track has events and metrics of its own
why: An alert has to say which patch is stuck.
requires: [in-place]
observe:
  - {apiVersion: v1, kind: Event}
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, partition: 1}
  - track: {patch: b, partition: 1}
  - until: done
  - until: tracks.all(name, objects('Event').exists(event, event.message.contains(tracks[name].id)))
  - scrape
  - expect: size(tracks) == 2 && tracks.all(name, saved.metrics.exists(line, line.contains(tracks[name].id)))
