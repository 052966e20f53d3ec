version: 1
title: A withdrawal can't be undone, paused, or made for two patches at once
why: Each would leave a template that matches no set of patches.
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - track: {patch: a, partition: 1}
  - until: done
  - do: {action: withdrawAll, denied: ""}
  - track: {patch: b, paused: true}
  - withdrawPatch: {patch: b, denied: ""}
  - do: {action: holdLifecycle, on: "units[1]"}
  - withdrawPatch: a
  - do: {action: reapply, patch: a, denied: ""}
  - track: {patch: a, paused: true, denied: ""}
  - until: statusTrue && tracks.a.withdrawn && !tracks.b.withdrawn
