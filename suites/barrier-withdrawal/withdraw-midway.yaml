version: 1
title: An update that is withdrawn midway is undone
why: Updated units are now the old ones, and the budget holds in this direction too.
requires: [gradual]
steps:
  - create: {replicas: 3}
  - until: done
  - keepUnready: {version: v2, skip: 1}
  - update: v2
  - until: available('v2') == 1 && live('v2') == 2 && terminating() == 0 && statusTrue
  - withdraw
  - release
  - until: done && available('v1') == 3
