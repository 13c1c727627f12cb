# Every pod keeps its own toleration. The replacement node boots meanwhile, so no boot follows the eviction.
apiVersion: breakwater.dev/v1alpha1
kind: NodeHealthPolicy
metadata:
  name: prewarm-only
spec:
  nodeSelector:
    matchExpressions:
      - key: karpenter.sh/nodepool
        operator: Exists
  mode: Enforce
