version: 1
title: An update that is withdrawn midway is undone
why: Updated units are now the old ones, and the budget holds in this direction too.
requires: [gradual]
steps:
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: available('v2') == 1 && created('v2') == 2
  - withdraw
  - until: done && available('v1') == 3
