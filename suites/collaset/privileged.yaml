version: 1
title: A template with a privileged container is accepted, and its units are privileged
why: A webhook that borrows Kubernetes' validation gets its default, which forbids them.
requires: [privileged]
steps:
  - create: {replicas: 1, options: {privileged: true}}
  - until: done
  - expect: objects('Pod')[0].spec.containers[0].?securityContext.?privileged.orValue(false)
