version: 1
title: A denied write changes nothing, not even what is asked for
requires: [gradual]
steps:
  - create: {replicas: 1}
  - until: done
  - update: {version: v2, maxUnavailable: 0, denied: may not be 0}
  - expect: denied && done && spec.version == 'v1'
  - update: {version: v2, mayBeDenied: true}
  - until: "!denied && done && available('v2') == 1"
