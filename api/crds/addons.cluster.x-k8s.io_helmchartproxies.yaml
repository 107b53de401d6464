---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: helmchartproxies.addons.cluster.x-k8s.io
spec:
  group: addons.cluster.x-k8s.io
  names:
    kind: HelmChartProxy
    listKind: HelmChartProxyList
    plural: helmchartproxies
    shortNames:
    - hcp
    singular: helmchartproxy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.chartName
      name: Chart
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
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
              chartName:
                type: string
              clusterSelector:
                properties:
                  matchExpressions:
                    items:
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                        values:
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              credentials:
                properties:
                  key:
                    type: string
                  secret:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                required:
                - key
                - secret
                type: object
              namespace:
                type: string
              options:
                properties:
                  atomic:
                    type: boolean
                  dependencyUpdate:
                    type: boolean
                  disableHooks:
                    type: boolean
                  disableOpenAPIValidation:
                    type: boolean
                  enableClientCache:
                    default: false
                    type: boolean
                  install:
                    properties:
                      createNamespace:
                        default: true
                        type: boolean
                      includeCRDs:
                        type: boolean
                    type: object
                  options:
                    type: boolean
                  skipCRDs:
                    type: boolean
                  takeOwnership:
                    type: boolean
                  timeout:
                    type: string
                  uninstall:
                    properties:
                      description:
                        type: string
                      keepHistory:
                        type: boolean
                    type: object
                  upgrade:
                    properties:
                      cleanupOnFail:
                        type: boolean
                      force:
                        type: boolean
                      maxHistory:
                        default: 10
                        type: integer
                      recreate:
                        type: boolean
                      resetThenReuseValues:
                        type: boolean
                      resetValues:
                        type: boolean
                      reuseValues:
                        type: boolean
                    type: object
                  wait:
                    type: boolean
                  waitForJobs:
                    type: boolean
                type: object
              reconcileStrategy:
                enum:
                - ""
                - InstallOnce
                - Continuous
                type: string
              releaseName:
                type: string
              repoURL:
                type: string
              tlsConfig:
                properties:
                  caSecret:
                    properties:
                      name:
                        type: string
                      namespace:
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                  insecureSkipTLSVerify:
                    type: boolean
                type: object
              valuesTemplate:
                type: string
              version:
                type: string
            required:
            - chartName
            - clusterSelector
            - repoURL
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
              matchingClusters:
                items:
                  properties:
                    apiVersion:
                      type: string
                    fieldPath:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    resourceVersion:
                      type: string
                    uid:
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
              observedGeneration:
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
