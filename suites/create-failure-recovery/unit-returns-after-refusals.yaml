version: 1
title: An old unit whose replacement is refused for a while still returns old
why: Once the pod is gone and a create has failed, only the controller remembers its version.
requires: [rolling-update]
always: [within-partition]
writes:
  creates-pod: [{verbs: [create], resource: pods, children: true}]
steps:
  - create: {replicas: 2}
  - until: done
  - update: {version: v2, partition: 1}
  - until: done
  - refuse: {write: creates-pod, code: 500, times: 3}
  - break: {how: deleted, version: v1}
  - until: done && refused == 3 && available('v1') == 1
