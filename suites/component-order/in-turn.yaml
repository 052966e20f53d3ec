version: 1
title: Components roll strictly one after the other
why: A later component may need what only the new version of an earlier one offers.
tags: [smoke, plain]
always: [in-component-order, within-budget]
steps:
  - kubelet: eager
  - create: {components: [{replicas: 2}, {replicas: 2}, {replicas: 2}]}
  - until: done
  - kubelet: patient
  - update: v2
  - until: done && available('v2') == 6
  - expect: created('v2') == 6 && takenDown() == 6
