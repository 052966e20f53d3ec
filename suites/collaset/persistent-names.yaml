version: 1
title: Units that keep their names are made anew within the budget, and return under those names
why: A unit can be made only once its namesake has gone, and a budget that counts pods then misses it.
requires: [persistent-names, recreates-if-needed, gradual]
always: [within-budget, one-per-identity]
steps:
  - create: {replicas: 2, maxUnavailable: 1, options: {persistentNames: true}}
  - until: done
  - remember: {names: "units.map(unit, unit.name)", uids: "units.map(unit, unit.uid)"}
  - always: units.all(unit, unit.name in saved.names)
  # This keeps open the moment at which the first unit is missing.
  - hold: creates-unit
  - update: {version: v2, options: {env: changed}}
  - until: held
  - stays: {that: "available() == 1", for: 2s}
  - heal
  - until: done && units.all(unit, unit.version == 'v2' && !(unit.uid in saved.uids))
  - break: deleted
  - until: done && created() == 5
