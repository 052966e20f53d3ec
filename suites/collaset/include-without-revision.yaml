version: 1
title: An included unit of no known revision is kept, and its update makes it anew
why: With no old template to compare, nothing says that a change in place is enough.
requires: [exclusion, in-place]
steps:
  - create: {replicas: 1, partition: 1, volumeClaims: true}
  - until: done
  - remember: {chosen: "[units[0].name]", uid: "units[0].uid"}
  - update: {replicas: 0, options: {exclude: chosen}}
  - until: done
  - patch:
      object:
        apiVersion: v1
        kind: Pod
        metadata:
          name: ${saved.chosen[0]}
          labels: {controller-revision-hash: null}
  - update: {version: v2, replicas: 1, options: {exclude: null, include: chosen}}
  - until: done
  - stays: units.map(unit, unit.uid) == [saved.uid] && status.updated == 0
  - partition: 0
  - until: done && units[0].uid != saved.uid
