---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: awsadapterconfigs.security.nirmata.io
spec:
  group: security.nirmata.io
  names:
    kind: AWSAdapterConfig
    listKind: AWSAdapterConfigList
    plural: awsadapterconfigs
    shortNames:
    - awsacfg
    singular: awsadapterconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.name
      name: Cluster Name
      type: string
    - jsonPath: .spec.region
      name: Region
      type: string
    - jsonPath: .status.eksCluster.status
      name: Cluster Status
      type: string
    - jsonPath: .status.eksCluster.kubernetesVersion
      name: Kubernetes Version
      type: string
    - jsonPath: .status.lastPollInfo.status
      name: Last Polled Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Complete")].status
      name: Complete
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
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
              name:
                type: string
              region:
                type: string
            required:
            - name
            - region
            type: object
          status:
            properties:
              accountData:
                properties:
                  id:
                    type: string
                  inspectorEnabledEC2:
                    type: boolean
                  inspectorEnabledECR:
                    type: boolean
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
              ecrRepositories:
                items:
                  properties:
                    imageTagMutable:
                      type: boolean
                    repositoryName:
                      type: string
                    repositoryUri:
                      type: string
                  type: object
                type: array
              eksCluster:
                properties:
                  addons:
                    items:
                      type: string
                    type: array
                  arn:
                    type: string
                  certificate:
                    type: string
                  compute:
                    properties:
                      fargateProfiles:
                        items:
                          type: string
                        type: array
                      nodeGroups:
                        items:
                          properties:
                            amazonMachineImage:
                              properties:
                                architecture:
                                  type: string
                                creationTime:
                                  type: string
                                deprecationTime:
                                  type: string
                                id:
                                  type: string
                                instanceType:
                                  type: string
                                location:
                                  type: string
                                name:
                                  type: string
                                ownerId:
                                  type: string
                                platformDetails:
                                  type: string
                                public:
                                  type: boolean
                                state:
                                  type: string
                                type:
                                  type: string
                              type: object
                            amiReleaseVersion:
                              type: string
                            amiType:
                              type: string
                            capacityType:
                              type: string
                            createdAt:
                              type: string
                            diskSize:
                              format: int32
                              type: integer
                            healthIssues:
                              items:
                                properties:
                                  code:
                                    type: string
                                  message:
                                    type: string
                                  resourceIDs:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              type: array
                            labels:
                              additionalProperties:
                                type: string
                              type: object
                            launchTemplate:
                              properties:
                                id:
                                  type: string
                                name:
                                  type: string
                                version:
                                  type: string
                              type: object
                            name:
                              type: string
                            nodeGroupArn:
                              type: string
                            nodeRole:
                              type: string
                            remoteAccessConfig:
                              properties:
                                ec2SSHKey:
                                  type: string
                                sourceSecurityGroups:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            resources:
                              properties:
                                autoScalingGroups:
                                  items:
                                    type: string
                                  type: array
                                remoteAccessSecurityGroup:
                                  type: string
                              type: object
                            scalingConfig:
                              properties:
                                desiredSize:
                                  format: int32
                                  type: integer
                                maxSize:
                                  format: int32
                                  type: integer
                                minSize:
                                  format: int32
                                  type: integer
                              type: object
                            status:
                              type: string
                            subnets:
                              items:
                                type: string
                              type: array
                            tags:
                              additionalProperties:
                                type: string
                              type: object
                            taints:
                              items:
                                properties:
                                  effect:
                                    type: string
                                  key:
                                    type: string
                                  value:
                                    type: string
                                type: object
                              type: array
                            updateConfig:
                              properties:
                                maxUnavailable:
                                  format: int32
                                  type: integer
                                maxUnavailablePercentage:
                                  format: int32
                                  type: integer
                              type: object
                          type: object
                        type: array
                      reservations:
                        items:
                          properties:
                            instances:
                              items:
                                properties:
                                  httpPutResponseHopLimit:
                                    format: int32
                                    type: integer
                                  publicDnsName:
                                    type: string
                                type: object
                              type: array
                          type: object
                        type: array
                    type: object
                  createdAt:
                    type: string
                  encryptionConfig:
                    items:
                      properties:
                        keyARN:
                          type: string
                        resources:
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  endpoint:
                    type: string
                  id:
                    type: string
                  identityProviderConfigs:
                    items:
                      type: string
                    type: array
                  kubernetesVersion:
                    type: string
                  logging:
                    properties:
                      apiServer:
                        type: boolean
                      audit:
                        type: boolean
                      authenticator:
                        type: boolean
                      controllerManager:
                        type: boolean
                      scheduler:
                        type: boolean
                    type: object
                  name:
                    type: string
                  networking:
                    properties:
                      ipFamily:
                        type: string
                      serviceIPv4CIDR:
                        type: string
                      serviceIPv6CIDR:
                        type: string
                      vpc:
                        properties:
                          clusterSecurityGroupID:
                            type: string
                          endpointPrivateAccess:
                            type: boolean
                          endpointPublicAccess:
                            type: boolean
                          flowLogsEnabled:
                            type: boolean
                          publicAccessCIDRs:
                            items:
                              type: string
                            type: array
                          securityGroupIDs:
                            items:
                              type: string
                            type: array
                          subnetIDs:
                            items:
                              type: string
                            type: array
                          vpcID:
                            type: string
                        type: object
                    type: object
                  oidcProvider:
                    type: string
                  platformVersion:
                    type: string
                  region:
                    type: string
                  roleArn:
                    type: string
                  status:
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    type: object
                required:
                - name
                - region
                type: object
              lastPollInfo:
                properties:
                  failure:
                    properties:
                      error:
                        type: string
                      message:
                        type: string
                    required:
                    - error
                    - message
                    type: object
                  status:
                    type: string
                  timestamp:
                    format: date-time
                    type: string
                type: object
              lastUpdatedTimestamp:
                format: date-time
                type: string
              staleSections:
                items:
                  properties:
                    error:
                      type: string
                    lastReadTime:
                      format: date-time
                      type: string
                    name:
                      type: string
                  required:
                  - error
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
