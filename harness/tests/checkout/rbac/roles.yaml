apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
aggregationRule:
  clusterRoleSelectors: [matchLabels: {reference.rollcheck.test/part: "true"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rollouts
  labels: {reference.rollcheck.test/part: "true"}
rules:
  - apiGroups: ["", apps, events.k8s.io, reference.rollcheck.test]
    resources: [pods, configmaps, persistentvolumeclaims, events, controllerrevisions, rollsets, rollsets/status]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: certificates
  labels: {reference.rollcheck.test/part: "true"}
rules:
  - apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, customresourcedefinitions]
    verbs: [list, patch]
