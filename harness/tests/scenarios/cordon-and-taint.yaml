version: 1
title: A pod waits for a node that is neither cordoned nor tainted
steps:
  - create: {replicas: 1}
  - until: done
  - patch:
      object:
        apiVersion: v1
        kind: Node
        metadata: {name: "${lane}-0"}
        spec: {unschedulable: true}
  - scale: 2
  - until: live() == 2
  - stays: size(units.filter(unit, unit.node == '')) == 1
  - patch:
      object:
        apiVersion: v1
        kind: Node
        metadata: {name: "${lane}-0"}
        spec:
          unschedulable: false
          taints: [{key: busy, effect: NoSchedule}]
  - stays: available() == 1
  - patch:
      object:
        apiVersion: v1
        kind: Node
        metadata: {name: "${lane}-0"}
        spec: {taints: null}
  - until: done
