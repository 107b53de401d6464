apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: real
  annotations:
    bulkhead.dev/chart-repository: http://${MIRROR}/charts
spec:
  cloudProvider: aws
  kubernetesVersion: ${VERSION}
  podCIDR: 10.244.0.0/16
  api:
    loadBalancer: {class: Network, type: Public}
  kubernetesApiAccess: [0.0.0.0/0]
  networking:
    flannel: {}
  subnets:
    - {name: a, zone: us-east-1a, type: Public, cidr: 172.20.32.0/19}
  assets:
    fileRepository: http://${MIRROR}
  # The rest suits a node that shares its kernel and disk.
  containerd:
    version: 1.6.20
    runc: {version: 1.1.5}
    sandboxImage: registry.k8s.io/pause:3.10.1
    configAdditions:
      plugins."io.containerd.grpc.v1.cri".restrict_oom_score_adj: "true"
      plugins."io.containerd.grpc.v1.cri".disable_apparmor: "true"
  kubelet:
    failSwapOn: false
    evictionHard: memory.available<100Mi
    imageGCHighThresholdPercent: 100
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: control-plane
  labels: {kops.k8s.io/cluster: real}
spec:
  role: Master
  image: ${IMAGE}
  machineType: t3.large
  subnets: [a]
---
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata:
  name: blue
  labels: {kops.k8s.io/cluster: real}
spec:
  role: Node
  image: ${IMAGE}
  machineType: ${TYPE}
  minSize: 1
  maxSize: 1
  nodeLabels: {example.com/colour: blue}
  subnets: [a]
