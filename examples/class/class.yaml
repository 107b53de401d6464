# A class of AWS clusters. cluster.yaml builds one from it; see docs/cluster-classes.md.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: standard
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: standard}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: standard}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: standard-control-plane}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: standard-worker}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: standard-worker}
        healthCheck:
          checks:
            unhealthyNodeConditions:
              - {type: Ready, status: Unknown, timeoutSeconds: 300}
  variables:
    - name: region
      required: true
      schema:
        openAPIV3Schema:
          type: string
          maxLength: 32
          x-kubernetes-validations:
            - {rule: self == oldSelf, message: a cluster cannot move; make a new one}
    - name: workerType
      required: false
      schema:
        openAPIV3Schema: {type: string, default: t3.large}
    - name: team
      required: false
      schema:
        openAPIV3Schema: {type: string}
  patches:
    - name: region
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/region, valueFrom: {variable: region}}
    - name: worker-type
      definitions:
        - selector: &workers
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSMachineTemplate
            matchResources:
              machineDeploymentClass: {names: [worker]}
          jsonPatches:
            - {op: replace, path: /spec/template/spec/instanceType, valueFrom: {variable: workerType}}
    - name: team-tags
      enabledIf: "{{ if .team }}true{{ end }}"
      definitions:
        - selector: *workers
          jsonPatches:
            - op: add
              path: /spec/template/spec/additionalTags
              valueFrom:
                template: |
                  team: {{ .team | quote }}
                  group: {{ printf "%s/%s" .builtin.cluster.name .builtin.machineDeployment.topologyName | quote }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterTemplate
metadata:
  name: standard
spec:
  template:
    spec:
      sshKeyName: ""
      controlPlaneLoadBalancer:
        loadBalancerType: nlb
      network:
        vpc:
          cidrBlock: 10.0.0.0/16
        nodePortIngressRuleCidrBlocks: [10.0.0.0/16]
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: standard
spec:
  template:
    spec:
      kubeadmConfigSpec:
        clusterConfiguration:
          controllerManager:
            extraArgs:
              - {name: cloud-provider, value: external}
        initConfiguration:
          nodeRegistration: &registration
            name: "{{ ds.meta_data.local_hostname }}"
            kubeletExtraArgs:
              - {name: cloud-provider, value: external}
        joinConfiguration:
          nodeRegistration: *registration
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: standard-control-plane
spec:
  template:
    spec:
      instanceType: t3.large
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 2}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: standard-worker
spec:
  template:
    spec:
      instanceType: t3.large
      iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io
      instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 2}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: standard-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs:
            - {name: cloud-provider, value: external}
