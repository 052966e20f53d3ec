version: 1
title: An origin stays until its replacement is available at the version wanted now
why: A replacement that gets ready after a second update is available, and out of date.
requires: [replace]
always:
  - created('v3') == 0 || live('v1') == 1 || available('v3') == 1
  - created('v2') == 0 || created('v3') == 1 || live('v1') == 1
steps:
  - create: {replicas: 1}
  - until: done
  - keepUnready: v2
  - update: v2
  - until: live('v2') == 1
  - stop
  - update: v3
  - release
  # As far as the kubelet can take it. It may need the controller to count as available.
  - stays: live('v2') == 1
  - restart
  - until: done && available('v3') == 1
