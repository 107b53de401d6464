---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta2
  name: awsclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: AWSClusterTemplate
    listKind: AWSClusterTemplateList
    plural: awsclustertemplates
    shortNames:
    - awsct
    singular: awsclustertemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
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
                      additionalTags:
                        additionalProperties:
                          type: string
                        type: object
                      apiRecord:
                        properties:
                          name:
                            maxLength: 253
                            pattern: ^[a-z0-9-]+(\.[a-z0-9-]+)+$
                            type: string
                          private:
                            type: boolean
                          zone:
                            type: string
                        required:
                        - name
                        type: object
                      bastion:
                        properties:
                          allowedCIDRBlocks:
                            items:
                              type: string
                            type: array
                          ami:
                            type: string
                          disableIngressRules:
                            type: boolean
                          enabled:
                            type: boolean
                          instanceType:
                            type: string
                        type: object
                      controlPlaneEndpoint:
                        properties:
                          host:
                            maxLength: 512
                            type: string
                          port:
                            format: int32
                            type: integer
                        type: object
                      controlPlaneLoadBalancer:
                        properties:
                          additionalListeners:
                            items:
                              properties:
                                healthCheck:
                                  properties:
                                    intervalSeconds:
                                      format: int64
                                      maximum: 300
                                      minimum: 5
                                      type: integer
                                    path:
                                      type: string
                                    port:
                                      type: string
                                    protocol:
                                      enum:
                                      - TCP
                                      - HTTP
                                      - HTTPS
                                      type: string
                                    thresholdCount:
                                      format: int64
                                      maximum: 10
                                      minimum: 2
                                      type: integer
                                    timeoutSeconds:
                                      format: int64
                                      maximum: 120
                                      minimum: 2
                                      type: integer
                                    unhealthyThresholdCount:
                                      format: int64
                                      maximum: 10
                                      minimum: 2
                                      type: integer
                                  type: object
                                port:
                                  format: int64
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                                protocol:
                                  default: TCP
                                  enum:
                                  - TCP
                                  type: string
                                targetGroupIPType:
                                  enum:
                                  - ipv4
                                  - ipv6
                                  type: string
                              required:
                              - port
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - port
                            x-kubernetes-list-type: map
                          additionalSecurityGroups:
                            items:
                              type: string
                            type: array
                          admitPublicMachines:
                            type: boolean
                          crossZoneLoadBalancing:
                            type: boolean
                          disableHostsRewrite:
                            type: boolean
                          dnsResolutionCheck:
                            enum:
                            - None
                            - Enabled
                            type: string
                          healthCheck:
                            properties:
                              intervalSeconds:
                                format: int64
                                maximum: 300
                                minimum: 5
                                type: integer
                              thresholdCount:
                                format: int64
                                maximum: 10
                                minimum: 2
                                type: integer
                              timeoutSeconds:
                                format: int64
                                maximum: 120
                                minimum: 2
                                type: integer
                              unhealthyThresholdCount:
                                format: int64
                                maximum: 10
                                minimum: 2
                                type: integer
                            type: object
                          healthCheckProtocol:
                            enum:
                            - TCP
                            - SSL
                            - HTTP
                            - HTTPS
                            - TLS
                            - UDP
                            type: string
                          ingressRules:
                            items:
                              properties:
                                cidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                description:
                                  type: string
                                fromPort:
                                  format: int64
                                  type: integer
                                ipv6CidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                natGatewaysIPsSource:
                                  type: boolean
                                protocol:
                                  enum:
                                  - "-1"
                                  - "4"
                                  - tcp
                                  - udp
                                  - icmp
                                  - "58"
                                  - "50"
                                  type: string
                                sourceSecurityGroupIds:
                                  items:
                                    type: string
                                  type: array
                                sourceSecurityGroupRoles:
                                  items:
                                    enum:
                                    - bastion
                                    - node
                                    - controlplane
                                    - apiserver-lb
                                    - lb
                                    - node-eks-additional
                                    type: string
                                  type: array
                                toPort:
                                  format: int64
                                  type: integer
                              required:
                              - description
                              - fromPort
                              - protocol
                              - toPort
                              type: object
                            type: array
                          loadBalancerType:
                            default: classic
                            enum:
                            - classic
                            - elb
                            - alb
                            - nlb
                            - disabled
                            type: string
                          name:
                            maxLength: 32
                            pattern: ^[A-Za-z0-9]([A-Za-z0-9]{0,31}|[-A-Za-z0-9]{0,30}[A-Za-z0-9])$
                            type: string
                          preserveClientIP:
                            type: boolean
                          scheme:
                            default: internet-facing
                            enum:
                            - internet-facing
                            - internal
                            type: string
                          subnets:
                            items:
                              type: string
                            type: array
                          targetGroupIPType:
                            enum:
                            - ipv4
                            - ipv6
                            type: string
                        type: object
                      identityRef:
                        properties:
                          kind:
                            enum:
                            - AWSClusterControllerIdentity
                            - AWSClusterRoleIdentity
                            - AWSClusterStaticIdentity
                            type: string
                          name:
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        type: object
                      imageLookupBaseOS:
                        type: string
                      imageLookupFormat:
                        type: string
                      imageLookupOrg:
                        type: string
                      instanceProfiles:
                        items:
                          properties:
                            additionalPolicy:
                              type: string
                            name:
                              maxLength: 64
                              pattern: ^bulkhead\.[\w+=,.@-]+$
                              type: string
                            permissionsBoundary:
                              type: string
                            policyARNs:
                              items:
                                type: string
                              type: array
                            pullImages:
                              type: boolean
                            role:
                              enum:
                              - control-plane
                              - node
                              type: string
                          required:
                          - name
                          - role
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      network:
                        properties:
                          additionalControlPlaneIngressRules:
                            items:
                              properties:
                                cidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                description:
                                  type: string
                                fromPort:
                                  format: int64
                                  type: integer
                                ipv6CidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                natGatewaysIPsSource:
                                  type: boolean
                                protocol:
                                  enum:
                                  - "-1"
                                  - "4"
                                  - tcp
                                  - udp
                                  - icmp
                                  - "58"
                                  - "50"
                                  type: string
                                sourceSecurityGroupIds:
                                  items:
                                    type: string
                                  type: array
                                sourceSecurityGroupRoles:
                                  items:
                                    enum:
                                    - bastion
                                    - node
                                    - controlplane
                                    - apiserver-lb
                                    - lb
                                    - node-eks-additional
                                    type: string
                                  type: array
                                toPort:
                                  format: int64
                                  type: integer
                              required:
                              - description
                              - fromPort
                              - protocol
                              - toPort
                              type: object
                            type: array
                          additionalNodeIngressRules:
                            items:
                              properties:
                                cidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                description:
                                  type: string
                                fromPort:
                                  format: int64
                                  type: integer
                                ipv6CidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                natGatewaysIPsSource:
                                  type: boolean
                                protocol:
                                  enum:
                                  - "-1"
                                  - "4"
                                  - tcp
                                  - udp
                                  - icmp
                                  - "58"
                                  - "50"
                                  type: string
                                sourceSecurityGroupIds:
                                  items:
                                    type: string
                                  type: array
                                sourceSecurityGroupRoles:
                                  items:
                                    enum:
                                    - bastion
                                    - node
                                    - controlplane
                                    - apiserver-lb
                                    - lb
                                    - node-eks-additional
                                    type: string
                                  type: array
                                toPort:
                                  format: int64
                                  type: integer
                              required:
                              - description
                              - fromPort
                              - protocol
                              - toPort
                              type: object
                            type: array
                          cni:
                            properties:
                              cniIngressRules:
                                items:
                                  properties:
                                    description:
                                      type: string
                                    fromPort:
                                      format: int64
                                      type: integer
                                    protocol:
                                      type: string
                                    toPort:
                                      format: int64
                                      type: integer
                                  required:
                                  - description
                                  - fromPort
                                  - protocol
                                  - toPort
                                  type: object
                                type: array
                            type: object
                          nodePortIngressRuleCidrBlocks:
                            items:
                              type: string
                            type: array
                          securityGroupOverrides:
                            additionalProperties:
                              type: string
                            type: object
                          subnets:
                            items:
                              properties:
                                availabilityZone:
                                  type: string
                                cidrBlock:
                                  type: string
                                create:
                                  type: boolean
                                egress:
                                  pattern: ^nat-
                                  type: string
                                id:
                                  type: string
                                ipv6CidrBlock:
                                  type: string
                                isIpv6:
                                  type: boolean
                                isPublic:
                                  type: boolean
                                natGatewayId:
                                  type: string
                                parentZoneName:
                                  type: string
                                resourceID:
                                  type: string
                                routeTableId:
                                  type: string
                                tags:
                                  additionalProperties:
                                    type: string
                                  type: object
                                zoneType:
                                  enum:
                                  - availability-zone
                                  - local-zone
                                  - wavelength-zone
                                  type: string
                              required:
                              - id
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - id
                            x-kubernetes-list-type: map
                          vpc:
                            properties:
                              availabilityZoneSelection:
                                default: Ordered
                                enum:
                                - Ordered
                                - Random
                                type: string
                              availabilityZoneUsageLimit:
                                default: 3
                                minimum: 1
                                type: integer
                              carrierGatewayId:
                                pattern: ^cagw-
                                type: string
                              cidrBlock:
                                type: string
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
                              emptyRoutesDefaultVPCSecurityGroup:
                                type: boolean
                              id:
                                type: string
                              internetGatewayId:
                                type: string
                              ipamPool:
                                properties:
                                  id:
                                    type: string
                                  name:
                                    type: string
                                  netmaskLength:
                                    format: int64
                                    type: integer
                                type: object
                              ipv6:
                                properties:
                                  cidrBlock:
                                    type: string
                                  egressOnlyInternetGatewayId:
                                    type: string
                                  ipamPool:
                                    properties:
                                      id:
                                        type: string
                                      name:
                                        type: string
                                      netmaskLength:
                                        format: int64
                                        type: integer
                                    type: object
                                  poolId:
                                    type: string
                                type: object
                              privateDnsHostnameTypeOnLaunch:
                                enum:
                                - ip-name
                                - resource-name
                                type: string
                              secondaryCidrBlocks:
                                items:
                                  properties:
                                    ipv4CidrBlock:
                                      minLength: 1
                                      type: string
                                  required:
                                  - ipv4CidrBlock
                                  type: object
                                type: array
                              subnetSchema:
                                default: PreferPrivate
                                enum:
                                - PreferPrivate
                                - PreferPublic
                                type: string
                              tags:
                                additionalProperties:
                                  type: string
                                type: object
                            type: object
                        type: object
                      partition:
                        type: string
                      region:
                        type: string
                      s3Bucket:
                        properties:
                          bestEffortDeleteObjects:
                            type: boolean
                          controlPlaneIAMInstanceProfile:
                            type: string
                          name:
                            maxLength: 63
                            minLength: 3
                            pattern: ^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$
                            type: string
                          nodesIAMInstanceProfiles:
                            items:
                              type: string
                            type: array
                          presignedURLDuration:
                            type: string
                        required:
                        - name
                        type: object
                      secondaryControlPlaneLoadBalancer:
                        properties:
                          additionalListeners:
                            items:
                              properties:
                                healthCheck:
                                  properties:
                                    intervalSeconds:
                                      format: int64
                                      maximum: 300
                                      minimum: 5
                                      type: integer
                                    path:
                                      type: string
                                    port:
                                      type: string
                                    protocol:
                                      enum:
                                      - TCP
                                      - HTTP
                                      - HTTPS
                                      type: string
                                    thresholdCount:
                                      format: int64
                                      maximum: 10
                                      minimum: 2
                                      type: integer
                                    timeoutSeconds:
                                      format: int64
                                      maximum: 120
                                      minimum: 2
                                      type: integer
                                    unhealthyThresholdCount:
                                      format: int64
                                      maximum: 10
                                      minimum: 2
                                      type: integer
                                  type: object
                                port:
                                  format: int64
                                  maximum: 65535
                                  minimum: 1
                                  type: integer
                                protocol:
                                  default: TCP
                                  enum:
                                  - TCP
                                  type: string
                                targetGroupIPType:
                                  enum:
                                  - ipv4
                                  - ipv6
                                  type: string
                              required:
                              - port
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - port
                            x-kubernetes-list-type: map
                          additionalSecurityGroups:
                            items:
                              type: string
                            type: array
                          admitPublicMachines:
                            type: boolean
                          crossZoneLoadBalancing:
                            type: boolean
                          disableHostsRewrite:
                            type: boolean
                          dnsResolutionCheck:
                            enum:
                            - None
                            - Enabled
                            type: string
                          healthCheck:
                            properties:
                              intervalSeconds:
                                format: int64
                                maximum: 300
                                minimum: 5
                                type: integer
                              thresholdCount:
                                format: int64
                                maximum: 10
                                minimum: 2
                                type: integer
                              timeoutSeconds:
                                format: int64
                                maximum: 120
                                minimum: 2
                                type: integer
                              unhealthyThresholdCount:
                                format: int64
                                maximum: 10
                                minimum: 2
                                type: integer
                            type: object
                          healthCheckProtocol:
                            enum:
                            - TCP
                            - SSL
                            - HTTP
                            - HTTPS
                            - TLS
                            - UDP
                            type: string
                          ingressRules:
                            items:
                              properties:
                                cidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                description:
                                  type: string
                                fromPort:
                                  format: int64
                                  type: integer
                                ipv6CidrBlocks:
                                  items:
                                    type: string
                                  type: array
                                natGatewaysIPsSource:
                                  type: boolean
                                protocol:
                                  enum:
                                  - "-1"
                                  - "4"
                                  - tcp
                                  - udp
                                  - icmp
                                  - "58"
                                  - "50"
                                  type: string
                                sourceSecurityGroupIds:
                                  items:
                                    type: string
                                  type: array
                                sourceSecurityGroupRoles:
                                  items:
                                    enum:
                                    - bastion
                                    - node
                                    - controlplane
                                    - apiserver-lb
                                    - lb
                                    - node-eks-additional
                                    type: string
                                  type: array
                                toPort:
                                  format: int64
                                  type: integer
                              required:
                              - description
                              - fromPort
                              - protocol
                              - toPort
                              type: object
                            type: array
                          loadBalancerType:
                            default: classic
                            enum:
                            - classic
                            - elb
                            - alb
                            - nlb
                            - disabled
                            type: string
                          name:
                            maxLength: 32
                            pattern: ^[A-Za-z0-9]([A-Za-z0-9]{0,31}|[-A-Za-z0-9]{0,30}[A-Za-z0-9])$
                            type: string
                          preserveClientIP:
                            type: boolean
                          scheme:
                            default: internet-facing
                            enum:
                            - internet-facing
                            - internal
                            type: string
                          subnets:
                            items:
                              type: string
                            type: array
                          targetGroupIPType:
                            enum:
                            - ipv4
                            - ipv6
                            type: string
                        type: object
                      sshKeyName:
                        type: string
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
