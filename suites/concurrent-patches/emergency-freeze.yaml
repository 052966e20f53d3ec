version: 1
title: The emergency gate stops every change to the units, loses nothing, and can be lifted
why: It is the way out when this mode itself misbehaves.
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, partition: 1}
  - until: done
  - remember: {moves: created() + takenDown()}
  - stop
  - track: {patch: a, partition: 0}
  - scale: 3
  - restart: {mode: frozen}
  - stays:
      that: created() + takenDown() == saved.moves && status.patches == 1
      for: 500ms
  - restart
  - until: done && available('v1+a') == 3 && status.patches == 0
