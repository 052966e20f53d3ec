verbs:
  pods: [list, watch, create, update, patch, delete]
  revisions: [list, watch, create, update, patch, delete]
