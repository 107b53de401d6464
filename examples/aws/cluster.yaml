# Three control-plane machines and two workers, in a new VPC.
#
# In a real account, run `bulkhead setup aws` once for the instance profiles. The cluster then
# needs a network plug-in and the AWS cloud controller: see docs/first-cluster.md.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: demo}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: demo-control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: demo
spec:
  region: eu-west-1
  sshKeyName: ""
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
  network:
    vpc:
      cidrBlock: 10.0.0.0/16
    nodePortIngressRuleCidrBlocks: [10.0.0.0/16]
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: demo-control-plane
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: demo-control-plane}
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
  name: demo-control-plane
spec:
  template:
    spec:
      instanceType: t3.large
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      instanceMetadataOptions: {httpTokens: required, httpPutResponseHopLimit: 2}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-workers
spec:
  clusterName: demo
  replicas: 2
  selector: {}
  template:
    spec:
      clusterName: demo
      version: v1.34.3
      failureDomain: eu-west-1a
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: demo-workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: demo-workers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: demo-workers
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
  name: demo-workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs:
            - {name: cloud-provider, value: external}
