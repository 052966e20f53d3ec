version: 1
title: A field that another manager has set outlasts a resync, a restart and an update
why: A controller that sends all that it renders resets an autoscaler's replicas, and restarts every pod.
requires: [rolling-update]
matrix:
  holder: [workload, child]
  field: [replicas, annotation, container]
always: [no-field-fights]
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - foreign: {on: "${matrix.holder}", field: "${matrix.field}"}
  # A new container is the one such change that must reach the pods.
  - until: >-
      done && ('${matrix.field}' == 'container'
        ? objects('Pod').all(pod, pod.spec.containers.exists(one, one.name == 'injected'))
        : takenDown() == 0)
  - remember: {created: created(), takenDown: takenDown()}
  - expireWatch: workload
  - touch
  - until: done
  - restart
  - touch
  - until: done
  - stays: created() == saved.created && takenDown() == saved.takenDown
  - update: v2
  - until: done && available('v2') == spec.replicas
