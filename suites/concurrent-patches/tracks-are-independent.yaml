version: 1
title: Advancing, pausing and withdrawing one track never moves another
why: A unit that is remade from the newest template gets every patch at once.
matrix:
  changes: [image, env]
steps:
  - kubelet: eager
  - create: {replicas: 3}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit:
      patch: b
      changes: ${matrix.changes}
  - track: {patch: a, partition: 2}
  - until: done
  - remember: {carrier: "units.filter(unit, unit.version == 'v1+a')[0].identity"}
  - always: units.all(unit, unit.version.contains('+a') == (unit.identity == saved.carrier))
  - track: {patch: b, partition: 1}
  - until: done && carrying('b') == 2
  - track: {patch: a, partition: 0, paused: true}
  - track: {patch: b, partition: 0}
  - until: statusTrue && available('v1+b') == 2
  - withdrawPatch: b
  - until: available('v1') == 2 && available('v1+a') == 1 && status.patches == 1
