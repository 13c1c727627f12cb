# Two pods of the Argo Rollout "renderer" stay on On-Demand. The rest run on tainted Spot nodes, or wait for one.
apiVersion: wavek8s.com/v1alpha1
kind: WaveKarpenterSpotPlacement
metadata:
  name: renderer
spec:
  targetRef:
    kind: Rollout
    name: renderer
  podSplitThreshold: 2
  placementStrategy: require
  spotTolerations:
    - key: example.com/spot
      operator: Exists
      effect: NoSchedule
