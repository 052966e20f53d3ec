version: 1
title: While it updates, a pool refuses to scale, upgrade, stop, remove a node or store settings
why: Two operations at once each take nodes down that the other counts on.
steps:
  - kubelet: eager
  - create: {roles: {worker: {count: 3}}}
  - until: done
  - keepUnready
  - roll: {roles: {worker: {cores: 4}}}
  - until: status.facts.state == 'updating' && units.exists(node, node.facts.starting)
  - scale: {replicas: 4, denied: updating}
  - do: {action: upgradePool, denied: updating}
  - do: {action: stopPool, denied: updating}
  - do: {action: removeNode, on: "units[2]", denied: updating}
  - store: {roles: {worker: {cores: 8}}, denied: updating}
  - release
  - until: done && units.all(node, node.facts.cores == 4)
