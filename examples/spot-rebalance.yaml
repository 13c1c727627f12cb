# Pods that are in the wrong place are evicted one at a time, within the disruption budget.
apiVersion: wavek8s.com/v1alpha1
kind: WaveKarpenterSpotPlacement
metadata:
  name: search
spec:
  targetRef:
    kind: Deployment
    name: search
  podSplitThreshold: 2
  rebalance: true
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: search
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: search}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 6
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: app
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: 500m, memory: 256Mi}
