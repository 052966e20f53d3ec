version: 1
title: A plan whose sizes don't add up is refused, and touches nothing
why: Found out halfway, it would leave the workload on two versions.
requires: [verifies-plans]
matrix:
  middle: [1, 3, 100%]
always:
  - created() <= 4 && takenDown() == 0
steps:
  - kubelet: eager
  - create: {replicas: 4}
  - until: done
  - kubelet: patient
  - update: {version: v2, batches: [1, "${matrix.middle}", 1], mayBeDenied: true}
  - until: denied || status.facts.planRefused
  - stays: available('v1') == 4
