version: 1
title: Units that a quota refused are created once it is raised
why: Nothing tells the controller that the quota has changed, so it has to keep trying.
always: [honest-status]
steps:
  - apply:
      object:
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: pods}
        spec: {hard: {pods: "1"}}
  - until: objects('ResourceQuota')[0].?status.?used.hasValue()
  - create: {replicas: 2}
  - until: refused >= 1 && available() == 1
  - patch:
      object:
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: pods}
        spec: {hard: {pods: "10"}}
  - until: done && created() == 2
