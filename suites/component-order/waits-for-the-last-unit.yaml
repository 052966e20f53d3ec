version: 1
title: The next component waits until the last unit of this one is available
why: A component whose pods all have the new version looks finished before it is.
matrix:
  before: [1, 3]
always: [in-component-order, within-budget]
steps:
  - kubelet: eager
  - create: {components: [{replicas: 2}, {replicas: 2}, {replicas: 2}]}
  - until: done
  - kubelet: patient
  - keepUnready: {version: v2, skip: "${matrix.before}", count: 1}
  - update: v2
  - until: available('v2') == ${matrix.before} && live('v2') == ${matrix.before} + 1
  - stays: takenDown() == ${matrix.before} + 1
  - release
  - until: done && available('v2') == 6
