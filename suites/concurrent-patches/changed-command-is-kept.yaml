version: 1
title: A command that was changed during the lifecycle is not cleared with it
why: The user's second thought would be lost.
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: status.observed
  - keepUnready: v1+a
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - until: carrying('a') == 1 && !units[0].ready
  - release
  - hold: ends-lifecycle
  - until: held
  - do: {action: command, patch: a, args: remove, on: "units[0]"}
  - heal
  - until: done && available('v1') == 2 && units[0].facts.commands == 0
