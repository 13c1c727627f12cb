# Made by "npm run generate". Edit the source instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: wavekarpenterspotplacements.wavek8s.com
spec:
  group: wavek8s.com
  scope: Namespaced
  names:
    kind: WaveKarpenterSpotPlacement
    listKind: WaveKarpenterSpotPlacementList
    plural: wavekarpenterspotplacements
    singular: wavekarpenterspotplacement
    shortNames:
      - placement
      - placements
      - wksp
    categories:
      - breakwater
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Target
          type: string
          jsonPath: .spec.targetRef.name
        - name: Threshold
          type: number
          jsonPath: .spec.podSplitThreshold
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          description: Keeps a floor of one workload's pods on On-Demand nodes, and sends the rest to Spot.
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              description: Which workload to place, and how.
              properties:
                targetRef:
                  type: object
                  description: The workload, in the same namespace. Required.
                  properties:
                    kind:
                      type: string
                      description: "Deployment, Rollout or DeploymentConfig. Any other counts as Deployment. Default: Deployment."
                      default: Deployment
                    name:
                      type: string
                      description: The workload's name. Required.
                podSplitThreshold:
                  type: number
                  description: "How many pods stay on On-Demand. The rest go to Spot. Required. Allowed: 1 to 1000000."
                placementStrategy:
                  type: string
                  description: "Whether pods above the floor fall back to On-Demand when there is no Spot (prefer), or wait (require). Allowed: prefer or require. Default: prefer."
                  default: prefer
                enabled:
                  type: boolean
                  description: "False leaves new pods as they are. Default: true."
                  default: true
                spotTolerations:
                  type: array
                  description: Added to the pods above the floor, for tainted Spot nodes.
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        description: The taint's key. Empty, with operator Exists, matches every taint.
                      operator:
                        type: string
                        description: "How the value is compared. Allowed: Equal or Exists."
                      value:
                        type: string
                        description: The taint's value, for operator Equal.
                      effect:
                        type: string
                        description: "The taint's effect. Unset matches all. Allowed: NoSchedule, PreferNoSchedule or NoExecute."
                      tolerationSeconds:
                        type: number
                        description: How long a NoExecute taint is tolerated.
                rebalance:
                  type: boolean
                  description: "Repair drift by evicting one pod at a time, within disruption budgets. Default: false."
                  default: false
            status:
              type: object
              description: What Breakwater made of the placement.
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the spec that this status describes.
                conditions:
                  type: array
                  description: Ready is True when the object is accepted. Each message says what to do if it is not.
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type:
                        type: string
                        description: The condition's name.
                      status:
                        type: string
                        description: True or False.
                      reason:
                        type: string
                        description: Why, in one word.
                      message:
                        type: string
                        description: Why, and what to do about it.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                      observedGeneration:
                        type: integer
                        description: The generation that was judged.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
