version: 1
title: Control nodes restart one at a time, whatever the workers' budget
why: With two of three down, the cluster has no quorum.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 3}, control: {count: 3}}}
  - until: done
  - kubelet: patient
  - always: available() >= 5
  - roll: {roles: {control: {cores: 4}}, maxUnavailable: 2}
  - until: done && outOfDate == 0
  - expect: takenDown() == 3
