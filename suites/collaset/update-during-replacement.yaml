version: 1
title: An update swaps a replacement that is not ready for one at the new version
why: The update may be the very fix that the replacement is waiting for.
requires: [replace-command, rolling-update, identity-records]
steps:
  # The unready replacement counts against the budget.
  - create: {replicas: 1, maxUnavailable: 2}
  - until: done
  - keepUnready: v1
  - do: {action: replace, on: units}
  - until: live() == 2 && statusTrue
  - remember: {uids: "units.map(unit, unit.uid)"}
  - update: v2
  - until: done && !(units[0].uid in saved.uids) && status.facts.identities == [units[0].identity]
  - expect: created('v2') == 1
