version: 1
title: While an update goes by label, new and returning units have the version that nobody changed
why: Nobody has selected them.
requires: [by-label]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - do: {action: select, on: "units[1]"}
  - until: done && available('v2') == 1
  - scale: 3
  - until: done && available('v1') == 2
  - break: {how: deleted, count: 2}
  - until: done && created() == 6 && available('v1') == 2 && available('v2') == 1
