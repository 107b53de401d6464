apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: shop
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  infrastructureRef:
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
    kind: AWSCluster
    name: shop
  controlPlaneRef:
    apiVersion: controlplane.cluster.x-k8s.io/v1beta1
    kind: KubeadmControlPlane
    name: shop-control
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: shop
spec:
  region: eu-west-1
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: shop-control
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    nodeDrainTimeout: 5m
    infrastructureRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
      kind: AWSMachineTemplate
      name: shop-small
  kubeadmConfigSpec:
    clusterConfiguration:
      apiServer: {}
      controllerManager:
        extraArgs:
          v: "2"
          cloud-provider: external
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: shop-small
spec:
  template:
    spec:
      instanceType: t3.medium
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: shop-workers
spec:
  clusterName: shop
  selector:
    matchLabels: null
  strategy:
    rollingUpdate:
      maxSurge: 25%
  template:
    spec:
      clusterName: shop
      version: 1.33.4
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
          kind: KubeadmConfigTemplate
          name: shop-join
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: AWSMachineTemplate
        name: shop-small # shared with the control plane
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: shop-join
spec:
  template:
    spec:
      preKubeadmCommands:
      - echo ${HOSTNAME}
      files:
      - path: /etc/motd
        permissions: "0644"
        content: |
          Welcome
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineHealthCheck
metadata:
  name: shop-health
spec:
  clusterName: shop # watched
  maxUnhealthy: 40%
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: shop-workers
  unhealthyConditions:
  - type: Ready
    status: Unknown
    timeout: 300s
---
apiVersion: addons.cluster.x-k8s.io/v1beta1
kind: ClusterResourceSet
metadata:
  name: network
spec:
  clusterSelector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: shop
  resources:
  - kind: Secret
    name: network-key
---
apiVersion: v1
kind: Secret
metadata:
  name: network-key
type: addons.cluster.x-k8s.io/resource-set
stringData:
  key: hunter2
