version: 1
title: An origin stays until its replacement is available with the patches wanted now
why: A replacement that gets ready after a second track has moved is available, and out of date.
requires: [replace]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - edit: b
  - keepUnready: v1+a
  - track: {patch: a, partition: 1}
  - until: live('v1+a') == 1
  - always: live('v1') == 2 || available('v1+a+b') == 1
  - stop
  - track: {patch: b, partition: 1}
  - release
  - until: available('v1+a') == 1
  - kubelet: patient
  - restart
  - until: done && available('v1+a+b') == 1
