version: 1
title: Updates made while the controller is down are carried out, straight to the last
why: It gets no event for them, only a list.
tags: [smoke]
requires: [rolling-update]
always:
  - created('v2') == 0
steps:
  - create: {replicas: 2}
  - until: done
  - stop
  - update: v2
  - update: v3
  - restart
  - until: done && available('v3') == 2
