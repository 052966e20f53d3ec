version: 1
title: Workers restart `maxUnavailable` at a time with the new settings, and control nodes stay
why: Each node that is down too many takes its pods' room with it.
tags: [smoke]
matrix:
  budget: [1, 2]
always:
  - units.filter(node, node.facts.cordoned).size() <= ${matrix.budget}
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 4}, control: {count: 3}}}
  - until: done
  - kubelet: patient
  - remember: {boots: "units.map(node, node.facts.bootId)"}
  - always: units.all(node, node.facts.role == 'worker' || node.available && node.facts.bootId in saved.boots)
  - roll: {roles: {worker: {cores: 4, disk: 40}}, maxUnavailable: "${matrix.budget}"}
  - sees: available() == 7 - ${matrix.budget}
  - until: done && outOfDate == 0
  - expect: units.filter(node, !(node.facts.bootId in saved.boots)).size() == 4 && takenDown() == 4
  - expect: status.facts.cores == 22 && status.facts.outOfDate == 0
