version: 1
title: A request that can't be carried out is refused with its cause, and touches nothing
why: Such a request that is accepted fails halfway, with nodes already down.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 3, disk: 40}}}
  - until: done
  - always: available() == 3 && takenDown() == 0
  - roll: {roles: {worker: {disk: 20}}, denied: disk}
  - store: {roles: {worker: {disk: 20}}, denied: disk}
  - roll: {roles: {worker: {cores: 4}}, maxUnavailable: 0, denied: maxUnavailable}
  - roll: {roles: {worker: {cores: 4}}, maxUnavailable: 3, denied: maxUnavailable}
  - cancel: {roles: {worker: {cores: 4}}, denied: cancel}
  - stays: done && status.facts.outOfDate == 0
