version: 1
title: The status follows the other units while one create keeps being refused
why: A controller that returns on the error never gets to its status write.
always: [honest-status]
steps:
  - apply:
      object:
        apiVersion: v1
        kind: ResourceQuota
        metadata: {name: pods}
        spec: {hard: {pods: "2"}}
  - until: objects('ResourceQuota')[0].?status.?used.hasValue()
  - create: {replicas: 3}
  - until: refused >= 1 && available() == 2
  - until: status.ready == 2 && statusTrue
