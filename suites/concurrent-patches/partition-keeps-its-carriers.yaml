version: 1
title: A track's partition is a count, and keeps the units that already have the patch
why: Read as a threshold on IDs, it moves the patch about after a pause or a change of scale.
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: status.observed
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - until: done && units[0].version == 'v1+a'
  - remember: {carrier: "units[0].uid"}
  - always: units.exists(unit, unit.uid == saved.carrier && unit.version == 'v1+a' && !unit.terminating)
  - track: {patch: a, byLabel: false, partition: 2, paused: true, skipsNewUnits: true}
  - scale: 4
  - until: statusTrue && available() == 4
  - track: {patch: a, paused: false}
  - until: done && carrying('a') == 1
