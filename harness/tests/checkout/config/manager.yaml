# A cluster would refuse both, so a run that starts has left them out.
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager}
spec: {replicas: 1}
---
apiVersion: certificates.rollcheck.test/v1
kind: Certificate
metadata: {name: webhooks}
