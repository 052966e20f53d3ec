version: 1
title: A field that the controller stops setting goes away, also after a restart
why: A field that an earlier manager still owns, or that is only ever merged in, stays for good.
requires: [rolling-update, new-units, whole-template]
steps:
  - kubelet: eager
  - create: {replicas: 2, options: {env: old}}
  - until: done && objects('Pod').all(pod, pod.spec.containers[0].?env.orValue([]).exists(one, one.name == 'SETTING'))
  - restart
  - update: {version: v2, options: {env: null}}
  - until: done && available('v2') == 2
  - expect: objects('Pod').all(pod, !pod.spec.containers[0].?env.orValue([]).exists(one, one.name == 'SETTING'))
