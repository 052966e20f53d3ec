# The tests copy the reference profile's CRD to crds/, and its webhooks to templates/.
apiVersion: v2
name: reference
version: 0.1.0
