resources: [account.yaml, roles.yaml]
