version: 1
title: The order holds when a watch lags
why: Just after a component is told to update, a stale cache still shows it finished.
matrix:
  of: [units, workload, first-component, last-component]
always: [in-component-order, within-budget]
steps:
  - kubelet: eager
  - create: {components: [{replicas: 1}, {replicas: 1}, {replicas: 1}]}
  - until: done
  - kubelet: patient
  - lagWatch:
      of: ${matrix.of}
      by: 500ms
  - update: v2
  - until: done && available('v2') == 3
