version: 1
title: External etcd nodes restart one at a time, whatever the workers' budget
why: With two of three down, etcd takes no write.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 3}, control: {count: 1}, etcd: {count: 3}}}
  - until: done
  - kubelet: patient
  - always: available() >= 6
  - roll: {roles: {etcd: {cores: 4}}, maxUnavailable: 2}
  - until: done && outOfDate == 0
  - expect: takenDown() == 3
