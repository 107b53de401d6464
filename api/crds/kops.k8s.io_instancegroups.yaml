---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    api-approved.kubernetes.io: 'unapproved: this group is named by the manifests
      of kops'
    controller-gen.kubebuilder.io/version: v0.23.0
  name: instancegroups.kops.k8s.io
spec:
  group: kops.k8s.io
  names:
    kind: InstanceGroup
    listKind: InstanceGroupList
    plural: instancegroups
    shortNames:
    - ig
    singular: instancegroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.kops\.k8s\.io/cluster
      name: Cluster
      type: string
    - jsonPath: .spec.role
      name: Role
      type: string
    - jsonPath: .spec.machineType
      name: MachineType
      type: string
    - jsonPath: .spec.minSize
      name: Min
      type: integer
    - jsonPath: .spec.maxSize
      name: Max
      type: integer
    - jsonPath: .spec.subnets
      name: Subnets
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              additionalSecurityGroups:
                items:
                  type: string
                type: array
              additionalUserData:
                items:
                  properties:
                    content:
                      type: string
                    name:
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  type: object
                type: array
              associatePublicIp:
                type: boolean
              autoscale:
                type: boolean
              autoscalePriority:
                format: int64
                type: integer
              capacityRebalance:
                type: boolean
              cloudLabels:
                additionalProperties:
                  type: string
                type: object
              compressUserData:
                type: boolean
              containerd:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              cpuCredits:
                type: string
              detailedInstanceMonitoring:
                type: boolean
              externalLoadBalancers:
                items:
                  properties:
                    loadBalancerName:
                      type: string
                    targetGroupArn:
                      type: string
                  type: object
                type: array
              fileAssets:
                items:
                  properties:
                    content:
                      type: string
                    isBase64:
                      type: boolean
                    mode:
                      type: string
                    name:
                      type: string
                    path:
                      type: string
                    roles:
                      items:
                        enum:
                        - Master
                        - ControlPlane
                        - Node
                        - Bastion
                        - APIServer
                        type: string
                      type: array
                  required:
                  - path
                  type: object
                type: array
              gcpProvisioningModel:
                type: string
              guestAccelerators:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              hooks:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              iam:
                properties:
                  profile:
                    type: string
                type: object
              image:
                type: string
              instanceInterruptionBehavior:
                type: string
              instanceMetadata:
                properties:
                  httpPutResponseHopLimit:
                    format: int64
                    type: integer
                  httpTokens:
                    type: string
                type: object
              instanceProtection:
                type: boolean
              kubelet:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              machineType:
                type: string
              manager:
                type: string
              maxInstanceLifetime:
                type: string
              maxPrice:
                type: string
              maxSize:
                format: int32
                minimum: 0
                type: integer
              minSize:
                format: int32
                minimum: 0
                type: integer
              mixedInstancesPolicy:
                properties:
                  instanceRequirements:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  instances:
                    items:
                      type: string
                    type: array
                  onDemandAboveBase:
                    format: int64
                    type: integer
                  onDemandAllocationStrategy:
                    type: string
                  onDemandBase:
                    format: int64
                    type: integer
                  spotAllocationStrategy:
                    type: string
                  spotInstancePools:
                    format: int32
                    type: integer
                type: object
              nodeLabels:
                additionalProperties:
                  type: string
                type: object
              packages:
                items:
                  type: string
                type: array
              role:
                enum:
                - Master
                - ControlPlane
                - Node
                - Bastion
                - APIServer
                type: string
              rollingUpdate:
                properties:
                  drainAndTerminate:
                    type: boolean
                  maxSurge:
                    anyOf:
                    - type: integer
                    - type: string
                    x-kubernetes-int-or-string: true
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    x-kubernetes-int-or-string: true
                type: object
              rootVolumeDeleteOnTermination:
                type: boolean
              rootVolumeEncryption:
                type: boolean
              rootVolumeEncryptionKey:
                type: string
              rootVolumeIops:
                format: int64
                type: integer
              rootVolumeOptimization:
                type: boolean
              rootVolumeSize:
                format: int64
                type: integer
              rootVolumeThroughput:
                format: int64
                type: integer
              rootVolumeType:
                type: string
              securityGroupOverride:
                type: string
              spotDurationInMinutes:
                format: int64
                type: integer
              subnets:
                items:
                  type: string
                type: array
              suspendProcesses:
                items:
                  type: string
                type: array
              sysctlParameters:
                items:
                  type: string
                type: array
              taints:
                items:
                  type: string
                type: array
              tenancy:
                type: string
              updatePolicy:
                type: string
              volumeMounts:
                items:
                  properties:
                    device:
                      type: string
                    filesystem:
                      type: string
                    formatOptions:
                      items:
                        type: string
                      type: array
                    mountOptions:
                      items:
                        type: string
                      type: array
                    path:
                      type: string
                  required:
                  - device
                  - filesystem
                  - path
                  type: object
                type: array
              volumes:
                items:
                  properties:
                    deleteOnTermination:
                      type: boolean
                    device:
                      type: string
                    encrypted:
                      type: boolean
                    iops:
                      format: int64
                      type: integer
                    key:
                      type: string
                    size:
                      format: int64
                      type: integer
                    throughput:
                      format: int64
                      type: integer
                    type:
                      type: string
                  required:
                  - device
                  - size
                  type: object
                type: array
              warmPool:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              zones:
                items:
                  type: string
                type: array
            required:
            - role
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
