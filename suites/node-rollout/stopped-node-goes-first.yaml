version: 1
title: A node of a quorum that is already stopped is restarted first
why: To take any other node first leaves two down.
requires: [external-etcd]
matrix:
  role: [control, etcd]
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 2}, control: {count: 3}, etcd: {count: 3}}}
  - until: done
  - kubelet: patient
  # The middle one is first in no order by name or by age.
  - break: {how: stopped, on: "units.filter(node, node.facts.role == '${matrix.role}')[1]"}
  - until: statusTrue && ready() == 7
  - always: units.filter(node, node.facts.role == '${matrix.role}' && !node.available).size() <= 1
  - roll: {roles: {control: {cores: 4}, etcd: {cores: 4}}}
  - until: done && outOfDate == 0
