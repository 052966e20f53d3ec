version: 1
title: Each unit notes its applied and desired patches, and the note is never an input
why: Anyone who may edit a pod could otherwise steer the rollout.
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - do: {action: holdLifecycle, on: "units[1]"}
  - track: {patch: a, partition: 1}
  - until: units[1].facts.notes.?desired.orValue([]) == [tracks.a.id]
  - expect: units[1].facts.notes.applied == [] && units[1].facts.notes.version == 1
  - do: {action: forgeNotes, patch: a, on: "units[0]"}
  - do: {action: releaseLifecycle, on: "units[1]"}
  - until: done && units[1].facts.notes.applied == [tracks.a.id]
  - stays: units.map(unit, unit.version) == ['v1', 'v1+a'] && tracks.a.updated == 1
