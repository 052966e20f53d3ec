# The tests copy crd.yaml and webhooks.yaml here from the reference profile.
namespace: reference-system
namePrefix: reference-
resources: [crd.yaml, webhooks.yaml, manager.yaml, ../rbac]
patches:
  # A second version, which is the one stored: nothing can read `v1` without the webhook.
  - target: {kind: CustomResourceDefinition}
    patch: |
      - {op: replace, path: /spec/versions/0/storage, value: false}
      - op: add
        path: /spec/versions/-
        value:
          name: v2
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
      - op: add
        path: /spec/conversion
        value:
          strategy: Webhook
          webhook:
            conversionReviewVersions: [v1]
            clientConfig:
              caBundle: Cg==
              service: {namespace: reference-system, name: reference, path: /convert}
