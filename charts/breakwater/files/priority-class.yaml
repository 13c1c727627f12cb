# Made by "npm run generate". Edit the source instead.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: breakwater-hold
value: -10
preemptionPolicy: Never
description: "Breakwater's holds: any ordinary pod preempts one, and one preempts nothing."
