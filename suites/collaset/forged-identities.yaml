version: 1
title: A write that gives a unit's identity to another owner is refused, and updates go on
why: A controller that finds no record for a live unit may crash, or give its identity out twice.
requires: [guarded-identities, identity-records, by-label]
steps:
  - create: {replicas: 2}
  - until: done
  - do: {action: forgeIdentities, mayBeDenied: true}
  - expect: denied
  - update: v2
  - do: {action: select, on: "units[0]"}
  - until: done && available('v2') == 1 && status.facts.identities == units.map(unit, unit.identity)
