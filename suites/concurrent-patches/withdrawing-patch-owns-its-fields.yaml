version: 1
title: A withdrawn patch keeps its fields until it has left the journal
why: Units still carry its value there.
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, partition: 1}
  - until: done
  - do: {action: holdLifecycle, on: "units[1]"}
  - withdrawPatch: a
  - edit: {patch: a, denied: ""}
  - expect: denial.contains(tracks.a.id)
  - do: {action: releaseLifecycle, on: "units[1]"}
  - until: done && status.patches == 0
  - edit: a
  - until: done && status.patches == 1
