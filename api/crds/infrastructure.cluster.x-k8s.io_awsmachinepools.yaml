---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta2
  name: awsmachinepools.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AWSMachinePool
    listKind: AWSMachinePoolList
    plural: awsmachinepools
    shortNames:
    - awsmp
    singular: awsmachinepool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: string
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .spec.minSize
      name: MinSize
      type: integer
    - jsonPath: .spec.maxSize
      name: MaxSize
      type: integer
    - jsonPath: .status.scalingGroupName
      name: Group
      type: string
    name: v1beta2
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
              additionalTags:
                additionalProperties:
                  type: string
                type: object
              availabilityZoneSubnetType:
                enum:
                - public
                - private
                - all
                type: string
              availabilityZones:
                items:
                  type: string
                type: array
              awsLaunchTemplate:
                properties:
                  additionalSecurityGroups:
                    items:
                      properties:
                        filters:
                          items:
                            properties:
                              name:
                                type: string
                              values:
                                items:
                                  type: string
                                type: array
                            required:
                            - name
                            - values
                            type: object
                          type: array
                        id:
                          type: string
                      type: object
                    type: array
                  ami:
                    properties:
                      eksLookupType:
                        enum:
                        - AmazonLinux
                        - AmazonLinuxGPU
                        - AmazonLinux2023
                        - AmazonLinux2023GPU
                        type: string
                      id:
                        type: string
                    type: object
                  capacityReservationId:
                    type: string
                  capacityReservationPreference:
                    enum:
                    - ""
                    - None
                    - CapacityReservationsOnly
                    - Open
                    type: string
                  detailedMonitoring:
                    type: boolean
                  enclaveOptions:
                    properties:
                      enabled:
                        type: boolean
                    type: object
                  iamInstanceProfile:
                    type: string
                  imageLookupBaseOS:
                    type: string
                  imageLookupFormat:
                    type: string
                  imageLookupOrg:
                    type: string
                  instanceMetadataOptions:
                    properties:
                      httpEndpoint:
                        default: enabled
                        enum:
                        - enabled
                        - disabled
                        type: string
                      httpProtocolIpv6:
                        default: disabled
                        enum:
                        - enabled
                        - disabled
                        type: string
                      httpPutResponseHopLimit:
                        default: 1
                        format: int64
                        maximum: 64
                        minimum: 1
                        type: integer
                      httpTokens:
                        default: optional
                        enum:
                        - optional
                        - required
                        type: string
                      instanceMetadataTags:
                        default: disabled
                        enum:
                        - enabled
                        - disabled
                        type: string
                    type: object
                  instanceType:
                    type: string
                  marketType:
                    enum:
                    - OnDemand
                    - Spot
                    - CapacityBlock
                    type: string
                  name:
                    type: string
                  nonRootVolumes:
                    items:
                      properties:
                        deviceName:
                          type: string
                        encrypted:
                          type: boolean
                        encryptionKey:
                          type: string
                        iops:
                          format: int64
                          type: integer
                        size:
                          format: int64
                          minimum: 8
                          type: integer
                        throughput:
                          format: int64
                          type: integer
                        type:
                          type: string
                      required:
                      - size
                      type: object
                    type: array
                  privateDnsName:
                    properties:
                      enableResourceNameDnsAAAARecord:
                        type: boolean
                      enableResourceNameDnsARecord:
                        type: boolean
                      hostnameType:
                        enum:
                        - ip-name
                        - resource-name
                        type: string
                    type: object
                  publicIP:
                    type: boolean
                  rootVolume:
                    properties:
                      deviceName:
                        type: string
                      encrypted:
                        type: boolean
                      encryptionKey:
                        type: string
                      iops:
                        format: int64
                        type: integer
                      size:
                        format: int64
                        minimum: 8
                        type: integer
                      throughput:
                        format: int64
                        type: integer
                      type:
                        type: string
                    required:
                    - size
                    type: object
                  spotMarketOptions:
                    properties:
                      maxPrice:
                        type: string
                    type: object
                  sshKeyName:
                    type: string
                  tenancy:
                    enum:
                    - default
                    - dedicated
                    type: string
                  versionNumber:
                    format: int64
                    type: integer
                type: object
              capacityRebalance:
                type: boolean
              defaultCoolDown:
                type: string
              defaultInstanceWarmup:
                type: string
              ignition:
                properties:
                  proxy:
                    properties:
                      httpProxy:
                        type: string
                      httpsProxy:
                        type: string
                      noProxy:
                        items:
                          maxLength: 2048
                          type: string
                        maxItems: 64
                        type: array
                    type: object
                  storageType:
                    default: ClusterObjectStore
                    enum:
                    - ClusterObjectStore
                    - UnencryptedUserData
                    type: string
                  tls:
                    properties:
                      certificateAuthorities:
                        items:
                          maxLength: 65536
                          type: string
                        maxItems: 64
                        type: array
                    type: object
                  version:
                    enum:
                    - "2.3"
                    - "3.0"
                    - "3.1"
                    - "3.2"
                    - "3.3"
                    - "3.4"
                    type: string
                type: object
              instanceProtection:
                type: boolean
              lifecycleHooks:
                items:
                  properties:
                    defaultResult:
                      enum:
                      - CONTINUE
                      - ABANDON
                      type: string
                    heartbeatTimeout:
                      type: string
                    lifecycleTransition:
                      enum:
                      - autoscaling:EC2_INSTANCE_LAUNCHING
                      - autoscaling:EC2_INSTANCE_TERMINATING
                      type: string
                    name:
                      type: string
                    notificationMetadata:
                      type: string
                    notificationTargetARN:
                      type: string
                    roleARN:
                      type: string
                  required:
                  - lifecycleTransition
                  - name
                  type: object
                type: array
              loadBalancerNames:
                items:
                  type: string
                type: array
              maxInstanceLifetime:
                type: string
              maxSize:
                default: 1
                format: int32
                minimum: 0
                type: integer
              minSize:
                default: 1
                format: int32
                minimum: 0
                type: integer
              mixedInstancesPolicy:
                properties:
                  instancesDistribution:
                    properties:
                      onDemandAllocationStrategy:
                        default: prioritized
                        enum:
                        - prioritized
                        - lowest-price
                        type: string
                      onDemandBaseCapacity:
                        default: 0
                        format: int64
                        type: integer
                      onDemandPercentageAboveBaseCapacity:
                        default: 100
                        format: int64
                        type: integer
                      spotAllocationStrategy:
                        default: lowest-price
                        enum:
                        - lowest-price
                        - capacity-optimized
                        - capacity-optimized-prioritized
                        - price-capacity-optimized
                        type: string
                      spotInstancePools:
                        format: int32
                        maximum: 20
                        minimum: 1
                        type: integer
                      spotMaxPrice:
                        type: string
                    type: object
                  overrides:
                    items:
                      properties:
                        instanceType:
                          type: string
                      required:
                      - instanceType
                      type: object
                    type: array
                type: object
              providerID:
                type: string
              providerIDList:
                items:
                  type: string
                type: array
              refreshPreferences:
                properties:
                  disable:
                    type: boolean
                  instanceWarmup:
                    format: int64
                    type: integer
                  maxHealthyPercentage:
                    format: int64
                    maximum: 200
                    minimum: 100
                    type: integer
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
                  minHealthyPercentage:
                    format: int64
                    type: integer
                  strategy:
                    type: string
                type: object
              subnets:
                items:
                  properties:
                    filters:
                      items:
                        properties:
                          name:
                            type: string
                          values:
                            items:
                              type: string
                            type: array
                        required:
                        - name
                        - values
                        type: object
                      type: array
                    id:
                      type: string
                  type: object
                type: array
              suspendProcesses:
                properties:
                  all:
                    type: boolean
                  processes:
                    properties:
                      addToLoadBalancer:
                        type: boolean
                      alarmNotification:
                        type: boolean
                      azRebalance:
                        type: boolean
                      healthCheck:
                        type: boolean
                      instanceRefresh:
                        type: boolean
                      launch:
                        type: boolean
                      replaceUnhealthy:
                        type: boolean
                      scheduledActions:
                        type: boolean
                      terminate:
                        type: boolean
                    type: object
                type: object
              targetGroupARNs:
                items:
                  type: string
                type: array
            required:
            - awsLaunchTemplate
            - maxSize
            - minSize
            type: object
          status:
            properties:
              bootstrapDigest:
                type: string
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
              desiredCapacity:
                format: int32
                type: integer
              instances:
                items:
                  properties:
                    instanceID:
                      type: string
                    outdated:
                      type: boolean
                    providerID:
                      type: string
                  type: object
                type: array
              launchTemplateID:
                type: string
              launchTemplateVersion:
                type: string
              observedGeneration:
                format: int64
                type: integer
              ready:
                type: boolean
              replicas:
                format: int32
                type: integer
              scalingGroupName:
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
