version: 1
title: A request that passes the webhook twice adds one entry
why: The API server calls a webhook again when another has changed the object.
requires: [in-place]
admission: twice
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - until: done && status.patches == 1
  - withdrawPatch: a
  - until: done && status.patches == 0 && takenDown() == 0
