version: 1
title: A cancel takes effect after the batch in progress, and a new request does the rest
why: A cancel that is immediate leaves nodes down, and one that is missed restarts them all.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 4}}}
  - until: done
  - kubelet: patient
  - keepUnready
  - roll: {roles: {worker: {cores: 4}}, maxUnavailable: 2}
  - until: units.filter(node, node.facts.starting).size() == 2
  - cancel
  - until: status.observed
  - release
  - until: status.facts.state == 'cancelled' && available() == 4
  - stays: available() == 4 && takenDown() == 2 && status.facts.outOfDate == 2 && status.facts.cores == 12
  - roll
  - until: done && outOfDate == 0
  - expect: takenDown() == 4
