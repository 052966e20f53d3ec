version: 1
title: A second update takes over from one that is under way
why: With three versions about, "not new" and "old" stop meaning the same.
requires: [gradual]
steps:
  - create: {replicas: 3}
  - until: done
  - keepUnready: {version: v2, skip: 1}
  - update: v2
  - until: available('v2') == 1 && live('v2') == 2 && statusTrue
  - update: v3
  - stays: created('v2') == 2
  - release
  - until: done && available('v3') == 3
  - expect: created('v3') == 3 && created('v2') == 2
