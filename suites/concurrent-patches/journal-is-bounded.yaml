version: 1
title: A ninth patch is refused
why: Each patch doubles the templates that a unit might run.
requires: [in-place]
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - mode: {concurrent: true}
  - edit: {patch: a, changes: annotation}
  - edit: {patch: b, changes: annotation}
  - edit: {patch: c, changes: annotation}
  - edit: {patch: d, changes: annotation}
  - edit: {patch: e, changes: annotation}
  - edit: {patch: f, changes: annotation}
  - edit: {patch: g, changes: annotation}
  - edit: {patch: h, changes: annotation}
  - edit: {patch: i, changes: annotation, denied: ""}
  - until: done && status.patches == 8
