apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-manager
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: {{ required "verbs.pods is required" .Values.verbs.pods | toJson }}
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: {{ toJson .Values.verbs.revisions }}
  - apiGroups: ["", events.k8s.io, reference.rollcheck.test]
    resources: [configmaps, persistentvolumeclaims, events, rollsets, rollsets/status]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: manager}
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-manager
    namespace: {{ .Release.Namespace }}
