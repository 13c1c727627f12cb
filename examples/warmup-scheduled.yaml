# Keeps room for the pool's largest pod in every zone during office hours, with its images already pulled.
# Each morning starts with the largest pod of the day before, even if that workload is at zero overnight.
apiVersion: wavek8s.com/v1alpha1
kind: WaveKarpenterNodeWarmup
metadata:
  name: office-hours
spec:
  nodepoolName: web
  warmupType: max_pod
  scheduleType: scheduled
  enableImagePrepull: true
  options:
    # second, minute, hour, day of month, month, day of week, year.
    # Five minutes before nine, so that the nodes have booted by then.
    cronExpression: "0 55 8 * * MON-FRI *"
    cronDurationMin: 545
    timeZone: Europe/Berlin
    useAllAzs: true
    # A database's pod is large, but it is not what scales out.
    excludeStatefulsetPods: true
