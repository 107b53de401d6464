---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: openstackmachinetemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: OpenStackMachineTemplate
    listKind: OpenStackMachineTemplateList
    plural: openstackmachinetemplates
    shortNames:
    - osmt
    singular: openstackmachinetemplate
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
              nodeInfo:
                properties:
                  operatingSystem:
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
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
              nodeInfo:
                properties:
                  operatingSystem:
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
