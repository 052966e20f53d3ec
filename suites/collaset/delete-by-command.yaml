version: 1
title: An old unit that is deleted by command returns old
why: The controller deletes it itself, and may take that for its turn to be updated.
requires: [delete-command]
steps:
  - create: {replicas: 2}
  - until: done
  - update: {version: v2, partition: 1}
  - until: done
  - do: {action: deleteUnit, on: "units.filter(unit, unit.version == 'v1')"}
  - until: done && created() == 4
  - expect: available('v1') == 1 && takenDown('v2') == 0
