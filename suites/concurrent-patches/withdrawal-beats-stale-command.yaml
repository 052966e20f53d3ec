version: 1
title: A withdrawal beats a command to apply that is still on a unit
why: The patch would otherwise come back, and never leave the journal.
requires: [in-place]
always:
  - created('v1+a') == 0
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: status.observed
  - do: {action: holdLifecycle, on: "units[0]"}
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - until: units[0].midLifecycle && tracks.a.pendingApply == 1
  - withdrawPatch: a
  - until: status.observed
  - do: {action: releaseLifecycle, on: "units[0]"}
  - until: done && status.patches == 0
