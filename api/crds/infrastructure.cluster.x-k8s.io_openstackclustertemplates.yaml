---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: openstackclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenStackClusterTemplate
    listKind: OpenStackClusterTemplateList
    plural: openstackclustertemplates
    shortNames:
    - osct
    singular: openstackclustertemplate
  scope: Namespaced
  versions:
  - name: v1beta1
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
                    minProperties: 1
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
                      apiServerFixedIP:
                        type: string
                      apiServerFloatingIP:
                        type: string
                      apiServerLoadBalancer:
                        properties:
                          additionalPorts:
                            items:
                              format: int32
                              type: integer
                            type: array
                          allowedCIDRs:
                            items:
                              type: string
                            type: array
                          availabilityZone:
                            type: string
                          enabled:
                            type: boolean
                          flavor:
                            type: string
                          monitor:
                            properties:
                              delay:
                                format: int32
                                minimum: 0
                                type: integer
                              maxRetries:
                                format: int32
                                maximum: 10
                                minimum: 0
                                type: integer
                              maxRetriesDown:
                                format: int32
                                maximum: 10
                                minimum: 1
                                type: integer
                              timeout:
                                format: int32
                                minimum: 0
                                type: integer
                            type: object
                          network:
                            properties:
                              filter:
                                properties:
                                  description:
                                    type: string
                                  name:
                                    type: string
                                  notTags:
                                    items:
                                      type: string
                                    type: array
                                  notTagsAny:
                                    items:
                                      type: string
                                    type: array
                                  projectID:
                                    type: string
                                  tags:
                                    items:
                                      type: string
                                    type: array
                                  tagsAny:
                                    items:
                                      type: string
                                    type: array
                                type: object
                              id:
                                type: string
                            type: object
                          provider:
                            type: string
                          subnets:
                            items:
                              properties:
                                filter:
                                  properties:
                                    cidr:
                                      type: string
                                    description:
                                      type: string
                                    gatewayIP:
                                      type: string
                                    ipVersion:
                                      format: int32
                                      type: integer
                                    ipv6AddressMode:
                                      type: string
                                    ipv6RAMode:
                                      type: string
                                    name:
                                      type: string
                                    notTags:
                                      items:
                                        type: string
                                      type: array
                                    notTagsAny:
                                      items:
                                        type: string
                                      type: array
                                    projectID:
                                      type: string
                                    tags:
                                      items:
                                        type: string
                                      type: array
                                    tagsAny:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                id:
                                  type: string
                              type: object
                            type: array
                        type: object
                      apiServerPort:
                        format: int32
                        type: integer
                      bastion:
                        properties:
                          availabilityZone:
                            type: string
                          enabled:
                            type: boolean
                          floatingIP:
                            type: string
                          spec:
                            properties:
                              additionalBlockDevices:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    sizeGiB:
                                      format: int32
                                      minimum: 1
                                      type: integer
                                    storage:
                                      properties:
                                        type:
                                          enum:
                                          - Local
                                          - Volume
                                          type: string
                                        volume:
                                          properties:
                                            availabilityZone:
                                              properties:
                                                from:
                                                  enum:
                                                  - Name
                                                  - Machine
                                                  type: string
                                                name:
                                                  type: string
                                              type: object
                                            type:
                                              type: string
                                          type: object
                                      required:
                                      - type
                                      type: object
                                  required:
                                  - name
                                  - sizeGiB
                                  - storage
                                  type: object
                                type: array
                              configDrive:
                                type: boolean
                              flavor:
                                type: string
                              flavorID:
                                type: string
                              floatingIPPoolRef:
                                properties:
                                  apiGroup:
                                    type: string
                                  kind:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - kind
                                - name
                                type: object
                                x-kubernetes-map-type: atomic
                              identityRef:
                                properties:
                                  cloudName:
                                    type: string
                                  name:
                                    type: string
                                  region:
                                    type: string
                                  type:
                                    enum:
                                    - Secret
                                    - ClusterIdentity
                                    type: string
                                required:
                                - cloudName
                                - name
                                type: object
                              image:
                                properties:
                                  filter:
                                    properties:
                                      name:
                                        type: string
                                      tags:
                                        items:
                                          type: string
                                        type: array
                                    type: object
                                  id:
                                    type: string
                                  imageRef:
                                    properties:
                                      name:
                                        type: string
                                    type: object
                                type: object
                              ports:
                                items:
                                  properties:
                                    adminStateUp:
                                      type: boolean
                                    allowedAddressPairs:
                                      items:
                                        properties:
                                          ipAddress:
                                            type: string
                                          macAddress:
                                            type: string
                                        required:
                                        - ipAddress
                                        type: object
                                      type: array
                                    description:
                                      type: string
                                    disablePortSecurity:
                                      type: boolean
                                    fixedIPs:
                                      items:
                                        properties:
                                          ipAddress:
                                            type: string
                                          subnet:
                                            properties:
                                              filter:
                                                properties:
                                                  cidr:
                                                    type: string
                                                  description:
                                                    type: string
                                                  gatewayIP:
                                                    type: string
                                                  ipVersion:
                                                    format: int32
                                                    type: integer
                                                  ipv6AddressMode:
                                                    type: string
                                                  ipv6RAMode:
                                                    type: string
                                                  name:
                                                    type: string
                                                  notTags:
                                                    items:
                                                      type: string
                                                    type: array
                                                  notTagsAny:
                                                    items:
                                                      type: string
                                                    type: array
                                                  projectID:
                                                    type: string
                                                  tags:
                                                    items:
                                                      type: string
                                                    type: array
                                                  tagsAny:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              id:
                                                type: string
                                            type: object
                                        type: object
                                      type: array
                                    hostID:
                                      type: string
                                    macAddress:
                                      type: string
                                    nameSuffix:
                                      type: string
                                    network:
                                      properties:
                                        filter:
                                          properties:
                                            description:
                                              type: string
                                            name:
                                              type: string
                                            notTags:
                                              items:
                                                type: string
                                              type: array
                                            notTagsAny:
                                              items:
                                                type: string
                                              type: array
                                            projectID:
                                              type: string
                                            tags:
                                              items:
                                                type: string
                                              type: array
                                            tagsAny:
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        id:
                                          type: string
                                      type: object
                                    profile:
                                      properties:
                                        ovsHWOffload:
                                          type: boolean
                                        trustedVF:
                                          type: boolean
                                      type: object
                                    propagateUplinkStatus:
                                      type: boolean
                                    securityGroups:
                                      items:
                                        properties:
                                          filter:
                                            properties:
                                              description:
                                                type: string
                                              name:
                                                type: string
                                              notTags:
                                                items:
                                                  type: string
                                                type: array
                                              notTagsAny:
                                                items:
                                                  type: string
                                                type: array
                                              projectID:
                                                type: string
                                              tags:
                                                items:
                                                  type: string
                                                type: array
                                              tagsAny:
                                                items:
                                                  type: string
                                                type: array
                                            type: object
                                          id:
                                            type: string
                                        type: object
                                      type: array
                                    tags:
                                      items:
                                        type: string
                                      type: array
                                    trunk:
                                      type: boolean
                                    valueSpecs:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - key
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    vnicType:
                                      type: string
                                  type: object
                                type: array
                              providerID:
                                type: string
                              rootVolume:
                                properties:
                                  availabilityZone:
                                    properties:
                                      from:
                                        enum:
                                        - Name
                                        - Machine
                                        type: string
                                      name:
                                        type: string
                                    type: object
                                  sizeGiB:
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  type:
                                    type: string
                                required:
                                - sizeGiB
                                type: object
                              schedulerHintAdditionalProperties:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      properties:
                                        bool:
                                          type: boolean
                                        number:
                                          format: int32
                                          type: integer
                                        string:
                                          type: string
                                        type:
                                          enum:
                                          - Bool
                                          - String
                                          - Number
                                          type: string
                                      required:
                                      - type
                                      type: object
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              securityGroups:
                                items:
                                  properties:
                                    filter:
                                      properties:
                                        description:
                                          type: string
                                        name:
                                          type: string
                                        notTags:
                                          items:
                                            type: string
                                          type: array
                                        notTagsAny:
                                          items:
                                            type: string
                                          type: array
                                        projectID:
                                          type: string
                                        tags:
                                          items:
                                            type: string
                                          type: array
                                        tagsAny:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    id:
                                      type: string
                                  type: object
                                type: array
                              serverGroup:
                                properties:
                                  filter:
                                    properties:
                                      name:
                                        type: string
                                    type: object
                                  id:
                                    type: string
                                type: object
                              serverMetadata:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - key
                                  - value
                                  type: object
                                type: array
                              sshKeyName:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              trunk:
                                type: boolean
                            type: object
                        type: object
                      controlPlaneAvailabilityZones:
                        items:
                          type: string
                        type: array
                      controlPlaneEndpoint:
                        minProperties: 1
                        properties:
                          host:
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        type: object
                      controlPlaneOmitAvailabilityZone:
                        type: boolean
                      disableAPIServerFloatingIP:
                        type: boolean
                      disableExternalNetwork:
                        type: boolean
                      disablePortSecurity:
                        type: boolean
                      externalNetwork:
                        properties:
                          filter:
                            properties:
                              description:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      externalRouterIPs:
                        items:
                          properties:
                            fixedIP:
                              type: string
                            subnet:
                              properties:
                                filter:
                                  properties:
                                    cidr:
                                      type: string
                                    description:
                                      type: string
                                    gatewayIP:
                                      type: string
                                    ipVersion:
                                      format: int32
                                      type: integer
                                    ipv6AddressMode:
                                      type: string
                                    ipv6RAMode:
                                      type: string
                                    name:
                                      type: string
                                    notTags:
                                      items:
                                        type: string
                                      type: array
                                    notTagsAny:
                                      items:
                                        type: string
                                      type: array
                                    projectID:
                                      type: string
                                    tags:
                                      items:
                                        type: string
                                      type: array
                                    tagsAny:
                                      items:
                                        type: string
                                      type: array
                                  type: object
                                id:
                                  type: string
                              type: object
                          required:
                          - subnet
                          type: object
                        type: array
                      identityRef:
                        properties:
                          cloudName:
                            type: string
                          name:
                            type: string
                          region:
                            type: string
                          type:
                            enum:
                            - Secret
                            - ClusterIdentity
                            type: string
                        required:
                        - cloudName
                        - name
                        type: object
                      managedSecurityGroups:
                        properties:
                          allNodesSecurityGroupRules:
                            items:
                              properties:
                                description:
                                  type: string
                                direction:
                                  enum:
                                  - ingress
                                  - egress
                                  type: string
                                etherType:
                                  enum:
                                  - IPv4
                                  - IPv6
                                  type: string
                                name:
                                  type: string
                                portRangeMax:
                                  format: int32
                                  type: integer
                                portRangeMin:
                                  format: int32
                                  type: integer
                                protocol:
                                  type: string
                                remoteGroupID:
                                  type: string
                                remoteIPPrefix:
                                  type: string
                                remoteManagedGroups:
                                  items:
                                    enum:
                                    - bastion
                                    - controlplane
                                    - worker
                                    type: string
                                  type: array
                              required:
                              - direction
                              - name
                              type: object
                            type: array
                          allowAllInClusterTraffic:
                            type: boolean
                          controlPlaneNodesSecurityGroupRules:
                            items:
                              properties:
                                description:
                                  type: string
                                direction:
                                  enum:
                                  - ingress
                                  - egress
                                  type: string
                                etherType:
                                  enum:
                                  - IPv4
                                  - IPv6
                                  type: string
                                name:
                                  type: string
                                portRangeMax:
                                  format: int32
                                  type: integer
                                portRangeMin:
                                  format: int32
                                  type: integer
                                protocol:
                                  type: string
                                remoteGroupID:
                                  type: string
                                remoteIPPrefix:
                                  type: string
                                remoteManagedGroups:
                                  items:
                                    enum:
                                    - bastion
                                    - controlplane
                                    - worker
                                    type: string
                                  type: array
                              required:
                              - direction
                              - name
                              type: object
                            type: array
                          workerNodesSecurityGroupRules:
                            items:
                              properties:
                                description:
                                  type: string
                                direction:
                                  enum:
                                  - ingress
                                  - egress
                                  type: string
                                etherType:
                                  enum:
                                  - IPv4
                                  - IPv6
                                  type: string
                                name:
                                  type: string
                                portRangeMax:
                                  format: int32
                                  type: integer
                                portRangeMin:
                                  format: int32
                                  type: integer
                                protocol:
                                  type: string
                                remoteGroupID:
                                  type: string
                                remoteIPPrefix:
                                  type: string
                                remoteManagedGroups:
                                  items:
                                    enum:
                                    - bastion
                                    - controlplane
                                    - worker
                                    type: string
                                  type: array
                              required:
                              - direction
                              - name
                              type: object
                            type: array
                        type: object
                      managedSubnets:
                        items:
                          properties:
                            allocationPools:
                              items:
                                properties:
                                  end:
                                    type: string
                                  start:
                                    type: string
                                required:
                                - end
                                - start
                                type: object
                              type: array
                            cidr:
                              type: string
                            dnsNameservers:
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        type: array
                      network:
                        properties:
                          filter:
                            properties:
                              description:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      networkMTU:
                        format: int32
                        type: integer
                      primarySubnet:
                        properties:
                          filter:
                            properties:
                              cidr:
                                type: string
                              description:
                                type: string
                              gatewayIP:
                                type: string
                              ipVersion:
                                format: int32
                                type: integer
                              ipv6AddressMode:
                                type: string
                              ipv6RAMode:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      router:
                        properties:
                          filter:
                            properties:
                              description:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      subnets:
                        items:
                          properties:
                            filter:
                              properties:
                                cidr:
                                  type: string
                                description:
                                  type: string
                                gatewayIP:
                                  type: string
                                ipVersion:
                                  format: int32
                                  type: integer
                                ipv6AddressMode:
                                  type: string
                                ipv6RAMode:
                                  type: string
                                name:
                                  type: string
                                notTags:
                                  items:
                                    type: string
                                  type: array
                                notTagsAny:
                                  items:
                                    type: string
                                  type: array
                                projectID:
                                  type: string
                                tags:
                                  items:
                                    type: string
                                  type: array
                                tagsAny:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            id:
                              type: string
                          type: object
                        type: array
                      tags:
                        items:
                          type: string
                        type: array
                    required:
                    - identityRef
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        type: object
    served: true
    storage: false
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
                    minProperties: 1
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
                      apiServer:
                        properties:
                          enableFloatingIP:
                            type: boolean
                          fixedIP:
                            type: string
                          floatingIP:
                            type: string
                          managedLoadBalancer:
                            properties:
                              additionalPorts:
                                items:
                                  format: int32
                                  type: integer
                                type: array
                              allowedCIDRs:
                                items:
                                  type: string
                                type: array
                              availabilityZone:
                                type: string
                              enabled:
                                type: boolean
                              flavor:
                                type: string
                              monitor:
                                properties:
                                  delay:
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  maxRetries:
                                    format: int32
                                    maximum: 10
                                    minimum: 0
                                    type: integer
                                  maxRetriesDown:
                                    format: int32
                                    maximum: 10
                                    minimum: 1
                                    type: integer
                                  timeout:
                                    format: int32
                                    minimum: 0
                                    type: integer
                                type: object
                              network:
                                properties:
                                  filter:
                                    properties:
                                      description:
                                        type: string
                                      name:
                                        type: string
                                      notTags:
                                        items:
                                          type: string
                                        type: array
                                      notTagsAny:
                                        items:
                                          type: string
                                        type: array
                                      projectID:
                                        type: string
                                      tags:
                                        items:
                                          type: string
                                        type: array
                                      tagsAny:
                                        items:
                                          type: string
                                        type: array
                                    type: object
                                  id:
                                    type: string
                                type: object
                              provider:
                                type: string
                              subnets:
                                items:
                                  properties:
                                    filter:
                                      properties:
                                        cidr:
                                          type: string
                                        description:
                                          type: string
                                        gatewayIP:
                                          type: string
                                        ipVersion:
                                          format: int32
                                          type: integer
                                        ipv6AddressMode:
                                          type: string
                                        ipv6RAMode:
                                          type: string
                                        name:
                                          type: string
                                        notTags:
                                          items:
                                            type: string
                                          type: array
                                        notTagsAny:
                                          items:
                                            type: string
                                          type: array
                                        projectID:
                                          type: string
                                        tags:
                                          items:
                                            type: string
                                          type: array
                                        tagsAny:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    id:
                                      type: string
                                  type: object
                                type: array
                            type: object
                          port:
                            format: int32
                            type: integer
                        type: object
                      bastion:
                        properties:
                          availabilityZone:
                            type: string
                          enabled:
                            type: boolean
                          floatingIP:
                            type: string
                          spec:
                            properties:
                              additionalBlockDevices:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    sizeGiB:
                                      format: int32
                                      minimum: 1
                                      type: integer
                                    storage:
                                      properties:
                                        type:
                                          enum:
                                          - Local
                                          - Volume
                                          type: string
                                        volume:
                                          properties:
                                            availabilityZone:
                                              properties:
                                                from:
                                                  enum:
                                                  - Name
                                                  - Machine
                                                  type: string
                                                name:
                                                  type: string
                                              type: object
                                            type:
                                              type: string
                                          type: object
                                      required:
                                      - type
                                      type: object
                                  required:
                                  - name
                                  - sizeGiB
                                  - storage
                                  type: object
                                type: array
                              configDrive:
                                type: boolean
                              flavor:
                                properties:
                                  filter:
                                    properties:
                                      name:
                                        type: string
                                    type: object
                                  id:
                                    type: string
                                type: object
                              floatingIPPoolRef:
                                properties:
                                  apiGroup:
                                    type: string
                                  kind:
                                    type: string
                                  name:
                                    type: string
                                required:
                                - kind
                                - name
                                type: object
                                x-kubernetes-map-type: atomic
                              identityRef:
                                properties:
                                  cloudName:
                                    type: string
                                  name:
                                    type: string
                                  region:
                                    type: string
                                  type:
                                    enum:
                                    - Secret
                                    - ClusterIdentity
                                    type: string
                                required:
                                - cloudName
                                - name
                                type: object
                              image:
                                properties:
                                  filter:
                                    properties:
                                      name:
                                        type: string
                                      tags:
                                        items:
                                          type: string
                                        type: array
                                    type: object
                                  id:
                                    type: string
                                  imageRef:
                                    properties:
                                      name:
                                        type: string
                                    type: object
                                type: object
                              ports:
                                items:
                                  properties:
                                    adminStateUp:
                                      type: boolean
                                    allowedAddressPairs:
                                      items:
                                        properties:
                                          ipAddress:
                                            type: string
                                          macAddress:
                                            type: string
                                        required:
                                        - ipAddress
                                        type: object
                                      type: array
                                    description:
                                      type: string
                                    enablePortSecurity:
                                      type: boolean
                                    fixedIPs:
                                      items:
                                        properties:
                                          ipAddress:
                                            type: string
                                          subnet:
                                            properties:
                                              filter:
                                                properties:
                                                  cidr:
                                                    type: string
                                                  description:
                                                    type: string
                                                  gatewayIP:
                                                    type: string
                                                  ipVersion:
                                                    format: int32
                                                    type: integer
                                                  ipv6AddressMode:
                                                    type: string
                                                  ipv6RAMode:
                                                    type: string
                                                  name:
                                                    type: string
                                                  notTags:
                                                    items:
                                                      type: string
                                                    type: array
                                                  notTagsAny:
                                                    items:
                                                      type: string
                                                    type: array
                                                  projectID:
                                                    type: string
                                                  tags:
                                                    items:
                                                      type: string
                                                    type: array
                                                  tagsAny:
                                                    items:
                                                      type: string
                                                    type: array
                                                type: object
                                              id:
                                                type: string
                                            type: object
                                        type: object
                                      type: array
                                    hostID:
                                      type: string
                                    macAddress:
                                      type: string
                                    nameSuffix:
                                      type: string
                                    network:
                                      properties:
                                        filter:
                                          properties:
                                            description:
                                              type: string
                                            name:
                                              type: string
                                            notTags:
                                              items:
                                                type: string
                                              type: array
                                            notTagsAny:
                                              items:
                                                type: string
                                              type: array
                                            projectID:
                                              type: string
                                            tags:
                                              items:
                                                type: string
                                              type: array
                                            tagsAny:
                                              items:
                                                type: string
                                              type: array
                                          type: object
                                        id:
                                          type: string
                                      type: object
                                    profile:
                                      properties:
                                        ovsHWOffload:
                                          type: boolean
                                        trustedVF:
                                          type: boolean
                                      type: object
                                    propagateUplinkStatus:
                                      type: boolean
                                    securityGroups:
                                      items:
                                        properties:
                                          filter:
                                            properties:
                                              description:
                                                type: string
                                              name:
                                                type: string
                                              notTags:
                                                items:
                                                  type: string
                                                type: array
                                              notTagsAny:
                                                items:
                                                  type: string
                                                type: array
                                              projectID:
                                                type: string
                                              tags:
                                                items:
                                                  type: string
                                                type: array
                                              tagsAny:
                                                items:
                                                  type: string
                                                type: array
                                            type: object
                                          id:
                                            type: string
                                        type: object
                                      type: array
                                    tags:
                                      items:
                                        type: string
                                      type: array
                                    trunk:
                                      type: boolean
                                    valueSpecs:
                                      items:
                                        properties:
                                          key:
                                            type: string
                                          name:
                                            type: string
                                          value:
                                            type: string
                                        required:
                                        - key
                                        - name
                                        - value
                                        type: object
                                      type: array
                                    vnicType:
                                      type: string
                                  type: object
                                type: array
                              providerID:
                                type: string
                              rootVolume:
                                properties:
                                  availabilityZone:
                                    properties:
                                      from:
                                        enum:
                                        - Name
                                        - Machine
                                        type: string
                                      name:
                                        type: string
                                    type: object
                                  sizeGiB:
                                    format: int32
                                    minimum: 1
                                    type: integer
                                  type:
                                    type: string
                                required:
                                - sizeGiB
                                type: object
                              schedulerHintAdditionalProperties:
                                items:
                                  properties:
                                    name:
                                      type: string
                                    value:
                                      properties:
                                        bool:
                                          type: boolean
                                        number:
                                          format: int32
                                          type: integer
                                        string:
                                          type: string
                                        type:
                                          enum:
                                          - Bool
                                          - String
                                          - Number
                                          type: string
                                      required:
                                      - type
                                      type: object
                                  required:
                                  - name
                                  - value
                                  type: object
                                type: array
                              securityGroups:
                                items:
                                  properties:
                                    filter:
                                      properties:
                                        description:
                                          type: string
                                        name:
                                          type: string
                                        notTags:
                                          items:
                                            type: string
                                          type: array
                                        notTagsAny:
                                          items:
                                            type: string
                                          type: array
                                        projectID:
                                          type: string
                                        tags:
                                          items:
                                            type: string
                                          type: array
                                        tagsAny:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    id:
                                      type: string
                                  type: object
                                type: array
                              serverGroup:
                                properties:
                                  filter:
                                    properties:
                                      name:
                                        type: string
                                    type: object
                                  id:
                                    type: string
                                type: object
                              serverMetadata:
                                items:
                                  properties:
                                    key:
                                      type: string
                                    value:
                                      type: string
                                  required:
                                  - key
                                  - value
                                  type: object
                                type: array
                              sshKeyName:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              trunk:
                                type: boolean
                            type: object
                        type: object
                      controlPlaneAvailabilityZones:
                        items:
                          type: string
                        type: array
                      controlPlaneEndpoint:
                        minProperties: 1
                        properties:
                          host:
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        type: object
                      controlPlaneOmitAvailabilityZone:
                        type: boolean
                      enableExternalNetwork:
                        type: boolean
                      externalNetwork:
                        properties:
                          filter:
                            properties:
                              description:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      identityRef:
                        properties:
                          cloudName:
                            type: string
                          name:
                            type: string
                          region:
                            type: string
                          type:
                            enum:
                            - Secret
                            - ClusterIdentity
                            type: string
                        required:
                        - cloudName
                        - name
                        type: object
                      managedNetwork:
                        properties:
                          enablePortSecurity:
                            type: boolean
                          mtu:
                            format: int32
                            type: integer
                        type: object
                      managedRouter:
                        properties:
                          externalIPs:
                            items:
                              properties:
                                fixedIP:
                                  type: string
                                subnet:
                                  properties:
                                    filter:
                                      properties:
                                        cidr:
                                          type: string
                                        description:
                                          type: string
                                        gatewayIP:
                                          type: string
                                        ipVersion:
                                          format: int32
                                          type: integer
                                        ipv6AddressMode:
                                          type: string
                                        ipv6RAMode:
                                          type: string
                                        name:
                                          type: string
                                        notTags:
                                          items:
                                            type: string
                                          type: array
                                        notTagsAny:
                                          items:
                                            type: string
                                          type: array
                                        projectID:
                                          type: string
                                        tags:
                                          items:
                                            type: string
                                          type: array
                                        tagsAny:
                                          items:
                                            type: string
                                          type: array
                                      type: object
                                    id:
                                      type: string
                                  type: object
                              required:
                              - subnet
                              type: object
                            type: array
                        type: object
                      managedSecurityGroups:
                        properties:
                          allowAllInClusterTraffic:
                            type: boolean
                          clusterNodesSecurityGroupRules:
                            items:
                              properties:
                                description:
                                  type: string
                                direction:
                                  enum:
                                  - ingress
                                  - egress
                                  type: string
                                etherType:
                                  enum:
                                  - IPv4
                                  - IPv6
                                  type: string
                                name:
                                  type: string
                                portRangeMax:
                                  format: int32
                                  type: integer
                                portRangeMin:
                                  format: int32
                                  type: integer
                                protocol:
                                  type: string
                                remoteGroupID:
                                  type: string
                                remoteIPPrefix:
                                  type: string
                                remoteManagedGroups:
                                  items:
                                    enum:
                                    - bastion
                                    - controlplane
                                    - worker
                                    type: string
                                  type: array
                              required:
                              - direction
                              - name
                              type: object
                            type: array
                          controlPlaneNodesSecurityGroupRules:
                            items:
                              properties:
                                description:
                                  type: string
                                direction:
                                  enum:
                                  - ingress
                                  - egress
                                  type: string
                                etherType:
                                  enum:
                                  - IPv4
                                  - IPv6
                                  type: string
                                name:
                                  type: string
                                portRangeMax:
                                  format: int32
                                  type: integer
                                portRangeMin:
                                  format: int32
                                  type: integer
                                protocol:
                                  type: string
                                remoteGroupID:
                                  type: string
                                remoteIPPrefix:
                                  type: string
                                remoteManagedGroups:
                                  items:
                                    enum:
                                    - bastion
                                    - controlplane
                                    - worker
                                    type: string
                                  type: array
                              required:
                              - direction
                              - name
                              type: object
                            type: array
                          workerNodesSecurityGroupRules:
                            items:
                              properties:
                                description:
                                  type: string
                                direction:
                                  enum:
                                  - ingress
                                  - egress
                                  type: string
                                etherType:
                                  enum:
                                  - IPv4
                                  - IPv6
                                  type: string
                                name:
                                  type: string
                                portRangeMax:
                                  format: int32
                                  type: integer
                                portRangeMin:
                                  format: int32
                                  type: integer
                                protocol:
                                  type: string
                                remoteGroupID:
                                  type: string
                                remoteIPPrefix:
                                  type: string
                                remoteManagedGroups:
                                  items:
                                    enum:
                                    - bastion
                                    - controlplane
                                    - worker
                                    type: string
                                  type: array
                              required:
                              - direction
                              - name
                              type: object
                            type: array
                        type: object
                      managedSubnets:
                        items:
                          properties:
                            allocationPools:
                              items:
                                properties:
                                  end:
                                    type: string
                                  start:
                                    type: string
                                required:
                                - end
                                - start
                                type: object
                              type: array
                            cidr:
                              type: string
                            dnsNameservers:
                              items:
                                type: string
                              type: array
                          required:
                          - cidr
                          type: object
                        type: array
                      network:
                        properties:
                          filter:
                            properties:
                              description:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      primarySubnet:
                        properties:
                          filter:
                            properties:
                              cidr:
                                type: string
                              description:
                                type: string
                              gatewayIP:
                                type: string
                              ipVersion:
                                format: int32
                                type: integer
                              ipv6AddressMode:
                                type: string
                              ipv6RAMode:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      router:
                        properties:
                          filter:
                            properties:
                              description:
                                type: string
                              name:
                                type: string
                              notTags:
                                items:
                                  type: string
                                type: array
                              notTagsAny:
                                items:
                                  type: string
                                type: array
                              projectID:
                                type: string
                              tags:
                                items:
                                  type: string
                                type: array
                              tagsAny:
                                items:
                                  type: string
                                type: array
                            type: object
                          id:
                            type: string
                        type: object
                      subnets:
                        items:
                          properties:
                            filter:
                              properties:
                                cidr:
                                  type: string
                                description:
                                  type: string
                                gatewayIP:
                                  type: string
                                ipVersion:
                                  format: int32
                                  type: integer
                                ipv6AddressMode:
                                  type: string
                                ipv6RAMode:
                                  type: string
                                name:
                                  type: string
                                notTags:
                                  items:
                                    type: string
                                  type: array
                                notTagsAny:
                                  items:
                                    type: string
                                  type: array
                                projectID:
                                  type: string
                                tags:
                                  items:
                                    type: string
                                  type: array
                                tagsAny:
                                  items:
                                    type: string
                                  type: array
                              type: object
                            id:
                              type: string
                          type: object
                        type: array
                      tags:
                        items:
                          type: string
                        type: array
                    required:
                    - identityRef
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
