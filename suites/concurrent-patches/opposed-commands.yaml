version: 1
title: Opposed commands to the members of a pair stop that replica, and are reported
why: Either guess overrules somebody.
requires: [replace]
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: done
  - keepUnready: {}
  - do: {action: replace, on: "units[0]"}
  - until: live() == 2 && statusTrue
  - stop
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - do: {action: command, patch: a, args: remove, on: "units[1]"}
  - release
  - restart
  - until: "'Degraded' in tracks.a.conditions"
  - stays: created() == 2 && takenDown() == 0
