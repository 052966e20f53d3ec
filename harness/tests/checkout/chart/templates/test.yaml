# A cluster would refuse it, so a run that starts has left this hook out.
apiVersion: v1
kind: Pod
metadata:
  name: test
  annotations: {helm.sh/hook: test}
