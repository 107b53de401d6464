# A private cluster with a bastion, Cilium and two node groups. See docs/kops.md.
apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: shop.k8s.local
spec:
  cloudProvider: aws
  kubernetesVersion: 1.33.4
  networkCIDR: 172.20.0.0/16
  api:
    loadBalancer: {class: Network, type: Public}
  # Narrow these to your own addresses.
  kubernetesApiAccess: [0.0.0.0/0]
  sshAccess: [192.0.2.0/24]
  networking:
    cilium: {}
  subnets:
    - {name: a, zone: eu-west-1a, type: Private, cidr: 172.20.32.0/19}
    - {name: utility-a, zone: eu-west-1a, type: Utility, cidr: 172.20.0.0/22}
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane
  labels: {kops.k8s.io/cluster: shop.k8s.local}
spec:
  role: Master
  machineType: t3.large
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: nodes
  labels: {kops.k8s.io/cluster: shop.k8s.local}
spec:
  role: Node
  machineType: m5.large
  minSize: 2
  maxSize: 2
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: batch
  labels: {kops.k8s.io/cluster: shop.k8s.local}
spec:
  role: Node
  minSize: 1
  maxSize: 6
  mixedInstancesPolicy:
    instances: [c5.xlarge, c6i.xlarge]
    onDemandAboveBase: 0
  nodeLabels: {example.com/work: batch}
  taints: ["example.com/work=batch:NoSchedule"]
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: bastion
  labels: {kops.k8s.io/cluster: shop.k8s.local}
spec:
  role: Bastion
  subnets: [utility-a]
