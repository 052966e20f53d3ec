version: 1
title: A lifecycle stays open until its unit is available
why: Those who wait for its end put the unit back in service.
requires: [lifecycle-holds, lifecycle-until-available, max-unavailable]
steps:
  - create: {replicas: 2}
  - until: done
  - keepUnready: v2
  - update: v2
  - until: live('v2') == 1 && ready('v2') == 0 && terminating() == 0
  - stays: units.all(unit, unit.version == 'v1' || unit.midLifecycle)
  - release
  - until: done
