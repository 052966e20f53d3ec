version: 1
title: A unit that has taken a patch in place ends its lifecycle, and its command is cleared
why: It has reached its target, so it is no longer a candidate for an update.
tags: [smoke]
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - kubelet: patient
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: status.observed
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - until: available('v1+a') == 1
  - until: done && units.all(unit, !unit.midLifecycle && unit.facts.commands == 0)
