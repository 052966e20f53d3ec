version: 1
title: One or two control nodes are never rolled, and a rollout of the workers says that it skipped them
why: To restart one of them takes the cluster's API down.
matrix:
  control: [1, 2]
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 2}, control: {count: "${matrix.control}"}}}
  - until: done
  - always: units.all(node, node.facts.role == 'worker' || node.available)
  - roll: {roles: {control: {cores: 4}}, denied: control}
  - store: {roles: {control: {cores: 4}}}
  - roll: {roles: {worker: {cores: 4}}}
  - until: done && outOfDate == ${matrix.control}
  - expect: takenDown() == 2 && status.facts.outOfDate == outOfDate && status.facts.note.contains('control')
