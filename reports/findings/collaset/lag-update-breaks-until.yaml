# Written by rollcheck explore
version: 1
title: The rollout outlasts a lagging watch on PodTransitionRule
why: >-
  While its cache lacks its own last write to a PodTransitionRule, it drops that reconcile. A change of status queues
  no other, so the update waits for good.
strategies: [recreate]
requires: [rolling-update]
steps:
  - create: {replicas: 1}
  - until: done
  - lagWatch: {of: PodTransitionRule, by: "500ms"}
  - update: v2
  - until: done
