version: 1
title: A node that never returns ends the rollout at its timeout, and no other goes down
why: If the new settings are what broke it, to go on would break them all.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 3}}}
  - until: done
  - always: available() >= 2
  - keepUnready
  - roll: {roles: {worker: {cores: 4}}, options: {timeoutSeconds: 1}}
  - until: status.facts.state == 'failed' && status.facts.error != ''
  - stays: available() == 2 && takenDown() == 0 && status.facts.state == 'failed'
