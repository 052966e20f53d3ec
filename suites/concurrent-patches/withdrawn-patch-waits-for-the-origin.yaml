version: 1
title: A withdrawn patch stays in the journal until the last member that carries it has gone
why: The replica counts as reverted as soon as its replacement is.
requires: [replace]
always:
  - units.all(unit, unit.version == 'v1') || 'a' in tracks
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, partition: 1}
  - until: done
  - keepTerminating: v1+a
  - withdrawPatch: a
  - until: terminating('v1+a') == 1 && available('v1') == 2
  - stays: status.patches == 1
  - release
  - until: done && status.patches == 0
