version: 1
title: A restart does not end the wait for a component
why: A component that needs no more writes is not yet finished.
always: [in-component-order, within-budget]
steps:
  - kubelet: eager
  - create: {components: [{replicas: 1}, {replicas: 1}, {replicas: 1}]}
  - until: done
  - kubelet: patient
  - keepUnready: {version: v2, count: 1}
  - update: v2
  - until: live('v2') == 1 && terminating() == 0
  - restart
  - stays: {that: takenDown() == 1, for: 1s}
  - release
  - until: done && available('v2') == 3
