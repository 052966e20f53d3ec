version: 1
title: A patch that was commanded survives its unit's loss and the pruning of revisions
why: The command was cleared long ago, and the revision is the only other trace of it.
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, byLabel: true}
  - until: status.observed
  - do: {action: command, patch: a, args: apply, on: "units[0]"}
  - until: done && carrying('a') == 1
  - edit: b
  - do: forgetHistory
  - until: done
  - stays: available('v1+a') == 1
  - remember: {created: created()}
  - break: {how: deleted, version: v1+a}
  - until: done && created() == saved.created + 1 && available('v1+a') == 1
