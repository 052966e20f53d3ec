version: 1
title: A unit that goes while the watch is down, never to be seen going, is replaced
why: After 410 Gone the controller gets a list, and the deletion only as a tombstone.
steps:
  - create: {replicas: 2}
  - until: done
  - freezeWatch: units
  - break: deleted
  - until: terminating() == 0
  - expireWatch: units
  - until: done && created() == 3
