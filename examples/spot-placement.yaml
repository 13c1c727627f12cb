# Five pods of checkout-api stay on On-Demand. The rest prefer Spot, and take On-Demand when there is none.
apiVersion: wavek8s.com/v1alpha1
kind: WaveKarpenterSpotPlacement
metadata:
  name: checkout-api
spec:
  targetRef:
    kind: Deployment
    name: checkout-api
  podSplitThreshold: 5
  placementStrategy: prefer
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout-api
spec:
  replicas: 12
  selector:
    matchLabels: {app: checkout-api}
  template:
    metadata:
      labels: {app: checkout-api}
    spec:
      containers:
        - name: app
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: 500m, memory: 256Mi}
