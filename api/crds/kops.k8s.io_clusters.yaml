---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    api-approved.kubernetes.io: 'unapproved: this group is named by the manifests
      of kops'
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusters.kops.k8s.io
spec:
  group: kops.k8s.io
  names:
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.kubernetesVersion
      name: Version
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
              DisableSubnetTags:
                type: boolean
              additionalNetworkCIDRs:
                items:
                  type: string
                type: array
              additionalPolicies:
                additionalProperties:
                  type: string
                type: object
              additionalSans:
                items:
                  type: string
                type: array
              addons:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              api:
                properties:
                  dns:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  loadBalancer:
                    properties:
                      accessLog:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      additionalSecurityGroups:
                        items:
                          type: string
                        type: array
                      class:
                        enum:
                        - Network
                        - Classic
                        type: string
                      crossZoneLoadBalancing:
                        type: boolean
                      idleTimeoutSeconds:
                        format: int64
                        type: integer
                      securityGroupOverride:
                        type: string
                      sslCertificate:
                        type: string
                      sslPolicy:
                        type: string
                      subnets:
                        items:
                          properties:
                            allocationId:
                              type: string
                            name:
                              type: string
                            privateIPv4Address:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      type:
                        enum:
                        - Public
                        - Internal
                        type: string
                      useForInternalApi:
                        type: boolean
                    type: object
                type: object
              assets:
                properties:
                  containerProxy:
                    type: string
                  containerRegistry:
                    type: string
                  fileRepository:
                    type: string
                type: object
              authentication:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              authorization:
                properties:
                  alwaysAllow:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rbac:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              awsLoadBalancerController:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              certManager:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              channel:
                type: string
              cloudConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              cloudControllerManager:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              cloudLabels:
                additionalProperties:
                  type: string
                type: object
              cloudProvider:
                type: string
              clusterAutoscaler:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              clusterDNSDomain:
                type: string
              configBase:
                type: string
              configStore:
                type: string
              containerRuntime:
                type: string
              containerd:
                properties:
                  address:
                    type: string
                  configAdditions:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      x-kubernetes-int-or-string: true
                    type: object
                  configOverride:
                    type: string
                  gvisor:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  installCriCtl:
                    type: boolean
                  installNerdCtl:
                    type: boolean
                  logLevel:
                    type: string
                  nri:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nvidiaGPU:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  packages:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  registryMirrors:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    type: object
                  root:
                    type: string
                  runc:
                    properties:
                      packages:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      version:
                        type: string
                    type: object
                  sandboxImage:
                    type: string
                  selinuxEnabled:
                    type: boolean
                  skipInstall:
                    type: boolean
                  state:
                    type: string
                  useECRCredentialsForMirrors:
                    type: boolean
                  version:
                    type: string
                type: object
              dnsControllerGossipConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              dnsZone:
                type: string
              docker:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              egressProxy:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              encryptionConfig:
                type: boolean
              etcdClusters:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              externalDns:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              externalPolicies:
                additionalProperties:
                  items:
                    type: string
                  type: array
                type: object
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
              gossipConfig:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              hooks:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              iam:
                properties:
                  allowContainerRegistry:
                    type: boolean
                  legacy:
                    type: boolean
                  permissionsBoundary:
                    type: string
                  serviceAccountExternalPermissions:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  useServiceAccountExternalPermissions:
                    type: boolean
                type: object
              isolateMasters:
                type: boolean
              karpenter:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              keyStore:
                type: string
              kubeAPIServer:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubeControllerManager:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubeDNS:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubeProxy:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubeScheduler:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubelet:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubernetesApiAccess:
                items:
                  type: string
                type: array
              kubernetesVersion:
                type: string
              masterInternalName:
                type: string
              masterKubelet:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              masterPublicName:
                type: string
              metricsServer:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              networkCIDR:
                type: string
              networkID:
                type: string
              networking:
                properties:
                  amazonvpc:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  calico:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  canal:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  cilium:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  classic:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  cni:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  external:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  flannel:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  gce:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kindnet:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kopeio:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kubenet:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  kuberouter:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  lyftvpc:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  romana:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  weave:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              nodeAuthorization:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nodePortAccess:
                items:
                  type: string
                type: array
              nodeProblemDetector:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nodeTerminationHandler:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nonMasqueradeCIDR:
                type: string
              ntp:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              packages:
                items:
                  type: string
                type: array
              podCIDR:
                type: string
              podIdentityWebhook:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              project:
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
              secretStore:
                type: string
              serviceAccountIssuerDiscovery:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              serviceClusterIPRange:
                type: string
              snapshotController:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              sshAccess:
                items:
                  type: string
                type: array
              sshKeyName:
                type: string
              subnets:
                items:
                  properties:
                    additionalRoutes:
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    cidr:
                      type: string
                    egress:
                      type: string
                    id:
                      type: string
                    ipv6CIDR:
                      type: string
                    name:
                      type: string
                    publicIP:
                      type: string
                    region:
                      type: string
                    type:
                      enum:
                      - Public
                      - Private
                      - Utility
                      - DualStack
                      type: string
                    zone:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              sysctlParameters:
                items:
                  type: string
                type: array
              target:
                type: object
                x-kubernetes-preserve-unknown-fields: true
              topology:
                properties:
                  bastion:
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  dns:
                    properties:
                      type:
                        enum:
                        - Public
                        - Private
                        - None
                        type: string
                    type: object
                  masters:
                    type: string
                  nodes:
                    type: string
                type: object
              updatePolicy:
                type: string
              useHostCertificates:
                type: boolean
              warmPool:
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
