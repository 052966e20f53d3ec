version: 1
title: After a kill in the midst of a batch the pool says so, and resumes with the stopped node
why: A pool that stays "updating" refuses every request for good, and one that forgets a node takes down a second.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 3}}}
  - until: done
  - always: available() >= 2
  - crash: {when: after, write: takes-down, skip: 1}
  - roll: {roles: {worker: {cores: 4}}}
  - until: crashed
  - until: ready() == 2
  - kubelet: patient
  - restart
  - until: status.facts.state == 'interrupted' && statusTrue && status.facts.cores == 8
  - roll
  - until: done && outOfDate == 0
  - expect: takenDown() == 3 && status.facts.cores == 12
