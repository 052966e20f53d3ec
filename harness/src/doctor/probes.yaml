# What `rollcheck doctor` tries. A probe is one lane; each of its checks is some steps, with the
# profile's key that is to blame if they fail.
#
#   stage  `basics` run with no reading of the status, and `status` with just one, so that each mistake
#          shows by itself. `promises` run with the whole profile.
#   needs  Features, or keys of the profile, that it must have; or, after a `!`, must not have.
#   aims   Names for writes, each refused once to see that it matches. `*` is the profile's own names.

- key: workload fields
  stage: basics
  strict: true
  wrong: The API server does not know a field, and would silently drop it.
  checks:
    - {needs: [volume-claims], steps: [create: {replicas: 1, volumeClaims: true}]}
    - {needs: ["!volume-claims"], steps: [create: {replicas: 1}]}
    - {needs: [pause], steps: [pause]}
    - steps: [until: "true"]

- key: workload
  stage: basics
  checks:
    - wrong: It could not be created.
      steps: [create: {replicas: 2}]
    - wrong: No pod came of it. Does the controller watch all namespaces, and does it need `controller.children`?
      steps: [until: "size(objects('Pod')) > 0"]
    - key: units.select
      wrong: There are pods, but none is a unit. Give them the labels of `template`, or say which are units.
      steps: [until: size(units) > 0]
    - key: units.version
      wrong: The units are not at v1. Give them the image of `template`, or say how to read their version.
      steps: [until: "live('v1') > 0"]
    - key: units.available
      wrong: No unit becomes available. Its pod needs the `nodeSelector` of `template`, and its readiness gates must open.
      steps: [until: available() > 0]
    - wrong: It does not come to two available units. Is `spec.replicas` in it?
      steps: [until: available() == 2 && size(units) == 2]
    - key: units.midLifecycle
      needs: [units.midLifecycle]
      wrong: It is true of a unit at rest.
      steps: [until: done]
    - key: units.identity
      needs: [units.identity]
      wrong: Two units have the same one.
      steps: [expect: "size(units.map(unit, unit.identity).distinct()) == 2"]
    - key: actions.scale
      wrong: The number of units does not follow `spec.replicas`.
      steps: [scale: 3, until: done]
    - key: actions.touch
      needs: ["!actions.touch"]
      wrong: Nothing changes with `spec.touches`. Put it into a field of `workload` that means nothing to the pods.
      steps:
        - remember: {generation: workload.metadata.generation}
        - touch
        - expect: workload.metadata.generation > saved.generation
    - key: actions.update
      needs: [rolling-update]
      wrong: The units do not all come to the new version. Is `template` in the workload, and does this strategy roll by itself?
      steps: [update: v2, until: done]
    - key: actions.withdraw
      needs: [rolling-update]
      wrong: The units do not return to the earlier version.
      steps: [withdraw, until: done]
    - key: actions.update
      needs: [on-delete]
      wrong: A deleted unit does not return at the new version.
      steps: [update: v2, stays: "true", break: deleted, until: "done && live('v2') > 0"]
    - key: actions.select
      needs: [by-label, "!on-delete"]
      wrong: The selected unit does not come to the new version.
      steps: [update: v2, stays: "true", do: {action: select, on: "units[0]"}, until: "done && live('v2') > 0"]
    - key: actions.delete
      wrong: The units outlast the workload.
      steps: [delete, until: live() == 0]

- key: status.observed
  stage: status
  checks:
    - wrong: It is never true.
      steps: [create: {replicas: 1}, until: done]
    - wrong: It is true even before the controller has seen an update. Compare `observedGeneration` with the generation.
      steps: [update: v2, sees: "!status.observed"]
    - wrong: It is not true again after an update.
      steps: [until: done]

- key: status.done
  stage: status
  checks:
    - wrong: It is never true.
      steps: [create: {replicas: 2}, until: done]
    - needs: [rolling-update]
      wrong: It stays true in the midst of an update.
      steps: [keepUnready: v2, update: v2, until: "!status.done"]
    - needs: ["!rolling-update"]
      wrong: It stays true while a new unit is not ready.
      steps: [keepUnready: {}, scale: 3, until: "!status.done"]
    - wrong: It is not true again afterwards.
      steps: [release, until: done]

- key: status.caughtUp
  stage: status
  checks:
    - wrong: It is never true.
      steps: [create: {replicas: 2}, until: done, until: $status.caughtUp]

# Each state has counts that differ from those before it, and from each other.
- &count
  key: status.replicas
  stage: status
  wrong: It is not the count that the units give.
  checks:
    - steps:
        - create: {replicas: 2}
        - until: done
        - keepUnready: {}
        - scale: 3
        - until: live() == 3 && statusTrue
        - release
        - until: done
        - break: unready
        - until: statusTrue
        - release
        - until: done
        - keepUnready: v2
        - update: v2
        - until: statusTrue
- {<<: *count, key: status.ready}
- {<<: *count, key: status.available}
- {<<: *count, key: status.updated}

- key: status.updateRevision
  stage: status
  checks:
    - wrong: It is empty.
      steps: [create: {replicas: 1}, until: "done && status.updateRevision != ''"]
    - wrong: It does not change with an update.
      steps:
        - remember: {first: status.updateRevision}
        - keepUnready: v2
        - update: v2
        - until: status.updateRevision != saved.first

- key: status.currentRevision
  stage: status
  checks:
    - wrong: It is empty.
      steps: [create: {replicas: 1}, until: "done && status.currentRevision != ''"]
    - needs: [rolling-update]
      wrong: It does not change once an update is over.
      steps:
        - remember: {first: status.currentRevision}
        - update: v2
        - until: done && status.currentRevision != saved.first

- key: writes
  stage: promises
  wrong: The rollout did not go on after each of its writes had been refused once.
  checks:
    - aims: [creates-unit, writes-status, "*"]
    - steps: [create: {replicas: 2}, until: done]
    - aims: [takes-down, brings-up, moves-unit, records-revision, says-done, starts-lifecycle, ends-lifecycle]
    - steps: [update: v2, until: done]
    - needs: [on-delete]
      steps: [break: deleted, until: "done && live('v2') > 0"]
    - needs: [by-label, "!on-delete"]
      steps: [do: {action: select, on: "units[0]"}, until: "done && live('v2') > 0"]
    - steps: [heal]
    - aims: [deletes-unit, "*"]
    - steps: [scale: 1, until: done]

- key: features.rolling-update
  stage: promises
  checks:
    - wrong: An update does not come to `done`.
      steps:
        - create: {replicas: 3}
        - until: done
        - remember: {uids: "units.map(unit, unit.uid)", names: "units.map(unit, unit.name)"}
        - update: v2
        - until: done
    - key: features.new-units
      wrong: A unit was updated in place.
      steps: [expect: "units.all(unit, !(unit.uid in saved.uids))"]
    - key: features.in-place
      wrong: A unit was created anew.
      steps: [expect: "units.all(unit, unit.uid in saved.uids)"]
    - key: features.stable-names
      wrong: A unit has a new name.
      steps: [expect: "units.all(unit, unit.name in saved.names)"]
    - key: features.revisions
      wrong: The two revisions differ once the update is over.
      steps: [until: status.currentRevision == status.updateRevision]

- key: features.gradual
  stage: promises
  wrong: With its `defaults`, an update does not go one unit at a time.
  checks:
    - steps:
        - create: {replicas: 3}
        - until: done
        - keepUnready: v2
        - update: v2
        - until: live('v2') > 0
        - stays: available('v1') >= 2

- key: features.max-unavailable
  stage: promises
  needs: [rolling-update]
  wrong: A budget of 2 does not take two units down. Is `spec.maxUnavailable` in the workload?
  checks:
    - steps:
        - create: {replicas: 4, maxUnavailable: 2}
        - until: done
        - keepUnready: v2
        - update: v2
        - until: available('v1') <= 2
        - stays: available('v1') == 2

- key: features.max-surge
  stage: promises
  needs: [rolling-update]
  wrong: A surge of 2 does not add two units. Is `spec.maxSurge` in the workload?
  checks:
    - steps:
        - create: {replicas: 4, maxSurge: 2}
        - until: done
        - keepUnready: v2
        - update: v2
        - until: live() == 6

- key: features.partition
  stage: promises
  needs: [rolling-update]
  wrong: A partition of 1 does not keep one unit of three old. `spec.partition` counts the units that stay old.
  checks:
    - steps:
        - create: {replicas: 3}
        - until: done
        - update: {version: v2, partition: 1}
        - until: available('v2') >= 2 && live('v1') <= 1
        - stays: live('v1') == 1
        - partition: 0
        - until: done

- key: features.pause
  stage: promises
  needs: [rolling-update]
  checks:
    - wrong: An update goes ahead in a pause. Is `spec.paused` in the workload?
      steps: [create: {replicas: 2}, until: done, pause, update: v2, stays: "created('v2') == 0 && takenDown() == 0"]
    - wrong: The update does not go on after the pause.
      steps: [resume, until: done]

- key: features.min-ready
  stage: promises
  # The rules find this: they count a unit as available only after that long.
  blamed: true
  wrong: A unit counts as available too soon. Is `spec.minReadySeconds` in the workload?
  checks:
    - steps: [create: {replicas: 1, minReadySeconds: 3}, until: done]

- key: features.volume-claims
  stage: promises
  wrong: The units have no claims of their own. Is `claims` in the workload?
  checks:
    - steps:
        - create: {replicas: 2, volumeClaims: true}
        - until: done && size(units.map(unit, unit.claims).flatten().distinct()) == 2

- key: features.on-delete
  stage: promises
  wrong: An update changes a unit that nobody has deleted.
  checks:
    - steps: &held-back [create: {replicas: 1}, until: done, update: v2, stays: "created('v2') == 0 && takenDown() == 0"]

- key: features.by-label
  stage: promises
  checks:
    - wrong: An update changes a unit that was not selected.
      steps: *held-back
    - key: units.facts.commands
      wrong: It does not show a command coming and going.
      steps:
        - do: {action: select, on: "units[0]"}
        - sees: units.exists(unit, unit.facts.commands > 0)
        - until: done && live('v2') == 1 && units[0].facts.commands == 0

- key: features.replace
  stage: promises
  checks:
    - key: actions.replace
      wrong: The unit gets no replacement beside it.
      steps:
        - create: {replicas: 1}
        - until: done
        - remember: {origin: "units[0].name"}
        - keepUnready: {}
        - do: {action: replace, on: "units[0]"}
        - until: live() == 2
    - key: units.facts.replaces
      wrong: The replacement does not name its origin.
      steps: [until: "units.exists(unit, unit.facts.replaces == saved.origin)"]
    - key: actions.cancelReplace
      needs: [actions.cancelReplace]
      wrong: The replacement stays.
      steps:
        - do: {action: cancelReplace, on: "units.filter(unit, unit.name == saved.origin)"}
        - until: done && units[0].name == saved.origin

- key: features.lifecycle-holds
  stage: promises
  needs: [rolling-update, "!replace"]
  checks:
    - key: units.midLifecycle
      wrong: It is true of no unit in an update.
      steps:
        - create: {replicas: 1}
        - until: done
        - do: {action: holdLifecycle, on: units}
        - update: v2
        - sees: units.exists(unit, unit.midLifecycle)
    - key: actions.holdLifecycle
      wrong: The unit is updated all the same.
      steps: [stays: "created('v2') == 0"]
    - key: actions.releaseLifecycle
      wrong: The update does not go on.
      steps: [do: {action: releaseLifecycle, on: units}, until: done]
