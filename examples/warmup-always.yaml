# Keeps room for one more of the pool's largest pod, at all times.
# The size follows the workload, so there is nothing to edit when its requests change.
apiVersion: wavek8s.com/v1alpha1
kind: WaveKarpenterNodeWarmup
metadata:
  name: always-warm
spec:
  nodepoolName: default
  warmupType: max_pod
  scheduleType: always
  options:
    # Hold a fifth more CPU and memory than the largest pod asks for.
    podSizeBufferPct: 20
    # How many such pods can start at once without waiting for a node.
    podCount: 1
