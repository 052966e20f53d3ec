version: 1
title: The controller's field managers keep their names across a restart, and never trade a field
why: Each new name owns the fields beside the last, and two that force a field flip it for ever.
requires: [rolling-update]
always: [stable-managers, no-field-fights]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - touch
  - until: done
  - restart
  - touch
  - until: done
  - update: v2
  - until: done && available('v2') == 2
