version: 1
title: The batches past the limit wait until it is raised
why: The limit is where a person looks at the new version before it spreads.
always: [batch-by-batch]
steps:
  - kubelet: eager
  - create: {replicas: 4}
  - until: done
  - kubelet: patient
  - update: {version: v2, batches: [1, 1, 2], batchLimit: 1}
  - until: available('v2') == 1 && size(units) == 4
  - stays: created('v2') == 1 && available('v1') == 3
  - update: {batchLimit: 2}
  - until: available('v2') == 2 && size(units) == 4
  - stays: created('v2') == 2 && available('v1') == 2
  - update: {batchLimit: 3}
  - until: done && available('v2') == 4
