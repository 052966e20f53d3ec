version: 1
title: A unit that is made anew spends the budget while it is missing
why: A budget that counts the pods which are there sees none unavailable.
requires: [recreates-if-needed, gradual]
always: [within-budget]
steps:
  - create: {replicas: 2}
  - until: done
  - remember: {uids: "units.map(unit, unit.uid)"}
  - hold: creates-unit
  - keepTerminating: {count: 1}
  - update: {version: v2, options: {env: changed}}
  - until: held
  - release
  - stays: {that: held, for: 2s}
  - heal
  - until: done && units.all(unit, !(unit.uid in saved.uids))
