version: 1
title: A patch is not folded while a unit with it is unready, or its track is paused
why: Once it is folded, it can no longer be withdrawn.
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - keepUnready: {version: v1+a, skip: 1}
  - track: {patch: a, partition: 0}
  - until: carrying('a') == 2 && available('v1+a') == 1
  - stays: status.patches == 1
  - track: {patch: a, paused: true}
  - release
  - until: available('v1+a') == 2
  - stays: status.patches == 1
  - track: {patch: a, paused: false}
  - until: done && status.patches == 0
