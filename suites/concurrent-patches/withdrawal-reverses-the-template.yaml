version: 1
title: A withdrawal takes the patch out of the template in the same request
why: In between, a new unit or a second edit would start from a template that nobody wants.
requires: [in-place]
always:
  - >-
    !('a' in tracks) || !tracks.a.withdrawn || tracks.a.template.spec.containers[1].image.endsWith(':0')
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - until: done
  - mode: {concurrent: true}
  - edit: a
  - track: {patch: a, partition: 1}
  - until: done && !tracks.a.template.spec.containers[1].image.endsWith(':0')
  - withdrawPatch: a
  - until: done && available('v1') == 2 && status.patches == 0
