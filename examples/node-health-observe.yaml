# Changes nothing. Status, Events and metrics say what Enforce would have done with these numbers, on every node.
apiVersion: breakwater.dev/v1alpha1
kind: NodeHealthPolicy
metadata:
  name: observe-all
spec:
  mode: Observe
  evictAfterSeconds: 30
