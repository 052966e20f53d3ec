version: 1
title: A new spec is observed even while every create is refused
why: Tools wait for the observed generation before they read the conditions that explain the refusal.
always: [honest-status]
writes:
  creates-pod: [{verbs: [create], resource: pods, children: true}]
steps:
  - create: {replicas: 1}
  - until: done
  - refuse: {write: creates-pod, code: 422}
  - scale: 2
  - until: refused >= 1 && statusTrue
  - heal
  - until: done && created() == 2
