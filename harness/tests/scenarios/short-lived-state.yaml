version: 1
title: A state that is over before the lane is quiet is still seen
steps:
  - kubelet: eager
  - create: {replicas: 2}
  - sees: ready() == 1
  - until: done
