version: 1
title: Settings that are only stored touch no node, and new nodes get them
why: A manager that can't tell storing from rolling out restarts a cluster that nobody asked it to.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 2}, control: {count: 1}}}
  - until: done
  - store: {roles: {worker: {cores: 4, disk: 40}}}
  - until: status.facts.outOfDate == 2
  - stays: available() == 3 && takenDown() == 0 && outOfDate == 2
  - scale: 3
  - until: done && units.filter(node, node.facts.cores == 4 && node.facts.disk == 40).size() == 1
  - expect: takenDown() == 0 && status.facts.outOfDate == 2 && status.facts.cores == 10
