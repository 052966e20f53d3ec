version: 1
title: Each component uses its own budget, and no more
why: One setting is easily passed to all of them.
always: [in-component-order, within-budget]
steps:
  - kubelet: eager
  - create:
      components:
        - {replicas: 3, maxUnavailable: 2}
        - {replicas: 2, maxUnavailable: 1}
        - {replicas: 2, maxUnavailable: 1}
  - until: done
  - kubelet: patient
  - keepUnready: v2
  - update: v2
  - until: live('v2') == 2
  - release
  - until: done && available('v2') == 7
