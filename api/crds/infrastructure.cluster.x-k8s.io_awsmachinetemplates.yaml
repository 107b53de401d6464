---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta2
  name: awsmachinetemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AWSMachineTemplate
    listKind: AWSMachineTemplateList
    plural: awsmachinetemplates
    shortNames:
    - awsmt
    singular: awsmachinetemplate
  scope: Namespaced
  versions:
  - name: v1beta2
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
              template:
                properties:
                  metadata:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                  spec:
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
                      additionalTags:
                        additionalProperties:
                          type: string
                        type: object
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
                      assignPrimaryIPv6:
                        enum:
                        - enabled
                        - disabled
                        type: string
                      capacityReservationId:
                        type: string
                      capacityReservationPreference:
                        enum:
                        - ""
                        - None
                        - CapacityReservationsOnly
                        - Open
                        type: string
                      cloudInit:
                        properties:
                          insecureSkipSecretsManager:
                            type: boolean
                          secretCount:
                            format: int32
                            type: integer
                          secretPrefix:
                            type: string
                          secureSecretsBackend:
                            enum:
                            - secrets-manager
                            - ssm-parameter-store
                            type: string
                        type: object
                      cpuOptions:
                        minProperties: 1
                        properties:
                          confidentialCompute:
                            enum:
                            - Disabled
                            - AMDEncryptedVirtualizationNestedPaging
                            type: string
                          nestedVirtualization:
                            enum:
                            - enabled
                            - disabled
                            type: string
                        type: object
                      dynamicHostAllocation:
                        properties:
                          tags:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      elasticIpPool:
                        properties:
                          publicIpv4Pool:
                            maxLength: 30
                            type: string
                          publicIpv4PoolFallbackOrder:
                            enum:
                            - amazon-pool
                            - none
                            type: string
                        type: object
                      hostAffinity:
                        default: default
                        enum:
                        - default
                        - host
                        type: string
                      hostID:
                        maxLength: 19
                        pattern: ^h-[0-9a-f]{17}$
                        type: string
                      iamInstanceProfile:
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
                      imageLookupBaseOS:
                        type: string
                      imageLookupFormat:
                        type: string
                      imageLookupOrg:
                        type: string
                      instanceID:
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
                        minLength: 2
                        type: string
                      marketType:
                        enum:
                        - OnDemand
                        - Spot
                        - CapacityBlock
                        type: string
                      networkInterfaceType:
                        enum:
                        - interface
                        - efa
                        type: string
                      networkInterfaces:
                        items:
                          type: string
                        maxItems: 2
                        type: array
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
                      placementGroupName:
                        type: string
                      placementGroupPartition:
                        format: int64
                        maximum: 7
                        minimum: 1
                        type: integer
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
                      providerID:
                        type: string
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
                      securityGroupOverrides:
                        additionalProperties:
                          type: string
                        type: object
                      spotMarketOptions:
                        properties:
                          maxPrice:
                            type: string
                        type: object
                      sshKeyName:
                        type: string
                      subnet:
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
                      tenancy:
                        enum:
                        - default
                        - dedicated
                        - host
                        type: string
                      uncompressedUserData:
                        type: boolean
                    required:
                    - instanceType
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                type: object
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
              nodeInfo:
                properties:
                  architecture:
                    enum:
                    - amd64
                    - arm64
                    type: string
                  operatingSystem:
                    enum:
                    - linux
                    - windows
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
