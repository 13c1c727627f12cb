# Brings up six empty nodes of 8 vCPUs and 32 GiB ahead of a nightly batch at 02:00.
# A node that a real pod takes is not replaced. The others are let go after twenty minutes.
apiVersion: wavek8s.com/v1alpha1
kind: WaveKarpenterNodeWarmup
metadata:
  name: nightly-batch
spec:
  nodepoolName: default
  warmupType: trigger
  scheduleType: scheduled
  enableImagePrepull: true
  options:
    cronExpression: "0 55 1 * * * *"
    cronDurationMin: 20
    timeZone: America/New_York
    nodeVcpus: 8
    # 2, 4 or 8 GiB for each vCPU.
    nodeMemoryGi: 32
    # In all, spread over the pool's zones.
    nodeCount: 6
    useAllAzs: true
    # Karpenter leaves each new node alone for this long.
    consolidationDisabledMin: 20
    # Nothing runs this image between batches, so it has to be named.
    images:
      - example.com/batch/etl:2.4
