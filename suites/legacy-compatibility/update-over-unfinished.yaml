version: 1
title: A second update takes over from one that is under way
why: With three versions about, "not new" and "old" stop meaning the same.
requires: [gradual]
steps:
  - create: {replicas: 3}
  - until: done
  - update: v2
  - until: available('v2') == 1
  - update: v3
  - until: status.observed
  - remember: {second: "created('v2')"}
  - until: done && available('v3') == 3
  - expect: created('v3') == 3 && created('v2') <= saved.second + 1
