# Moves the pods of a dead node about 70 s after its last heartbeat, onto a node that began to boot at 25 s.
# Try node-health-observe.yaml first: this policy deletes pods, and ignores their disruption budgets.
apiVersion: breakwater.dev/v1alpha1
kind: NodeHealthPolicy
metadata:
  name: fast-failover
spec:
  nodeSelector:
    matchLabels:
      karpenter.sh/nodepool: default-nodepool
  mode: Enforce
  evictAfterSeconds: 30
