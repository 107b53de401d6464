# Three control-plane machines behind an Octavia load balancer, and two workers, on a new network.
#
# On a real cloud, fill in credentials.yaml and name your own flavor and image. The cluster then
# needs a network plug-in and the OpenStack cloud controller: see docs/openstack.md.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: lagoon
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: lagoon}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: lagoon-control-plane}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata:
  name: lagoon
spec:
  identityRef: {name: lagoon-cloud, cloudName: openstack}
  managedSubnets:
    - cidr: 10.6.0.0/24
  managedSecurityGroups:
    allowAllInClusterTraffic: true
  apiServer:
    managedLoadBalancer:
      enabled: true
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: lagoon-control-plane
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackMachineTemplate, name: lagoon-control-plane}
  kubeadmConfigSpec:
    clusterConfiguration:
      controllerManager:
        extraArgs:
          - {name: cloud-provider, value: external}
    initConfiguration:
      nodeRegistration: &registration
        name: "{{ v1.local_hostname }}"
        kubeletExtraArgs:
          - {name: cloud-provider, value: external}
          - {name: provider-id, value: "openstack:///{{ v1.instance_id }}"}
    joinConfiguration:
      nodeRegistration: *registration
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachineTemplate
metadata:
  name: lagoon-control-plane
spec:
  template:
    spec:
      flavor: {filter: {name: m1.medium}}
      image: {filter: {name: ubuntu-24.04-kube-v1.34.3}}
      rootVolume: {sizeGiB: 30}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: lagoon-workers
spec:
  clusterName: lagoon
  replicas: 2
  selector: {}
  template:
    spec:
      clusterName: lagoon
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: lagoon-workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackMachineTemplate, name: lagoon-workers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachineTemplate
metadata:
  name: lagoon-workers
spec:
  template:
    spec:
      flavor: {filter: {name: m1.large}}
      image: {filter: {name: ubuntu-24.04-kube-v1.34.3}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: lagoon-workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ v1.local_hostname }}"
          kubeletExtraArgs:
            - {name: cloud-provider, value: external}
            - {name: provider-id, value: "openstack:///{{ v1.instance_id }}"}
