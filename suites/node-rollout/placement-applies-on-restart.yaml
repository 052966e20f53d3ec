version: 1
title: A new rule of one worker to a host is applied as the workers restart
why: A manager that restarts each machine where it stands reports a rule that does not hold.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 3, placement: together}}}
  - until: done && units.all(node, node.facts.host == units[0].facts.host)
  - kubelet: patient
  - roll: {roles: {worker: {placement: apart}}}
  - until: done && units.all(a, units.all(b, a.name == b.name || a.facts.host != b.facts.host))
  - expect: status.facts.outOfDate == 0
