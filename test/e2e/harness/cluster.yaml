apiVersion: v1
kind: Secret
metadata:
  name: NAME-boot
  namespace: default
  labels:
    cluster.x-k8s.io/cluster-name: NAME
type: cluster.x-k8s.io/secret
stringData:
  format: cloud-config
  value: |
    #cloud-config
    runcmd:
      - echo benchmark worker of NAME
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: NAME
  namespace: default
spec:
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: AWSCluster
    name: NAME
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: NAME
  namespace: default
spec:
  region: us-east-1
  sshKeyName: ""
  network:
    vpc:
      cidrBlock: 10.0.0.0/16
      availabilityZoneUsageLimit: 3
      availabilityZoneSelection: Ordered
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: NAME-workers
  namespace: default
spec:
  template:
    spec:
      instanceType: t3.medium
      ami:
        id: ami-04681a1dbd79675a5
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: NAME-workers
  namespace: default
spec:
  clusterName: NAME
  replicas: MACHINES
  selector:
    matchLabels:
      pool: NAME-workers
  template:
    metadata:
      labels:
        pool: NAME-workers
    spec:
      clusterName: NAME
      version: v1.33.0
      bootstrap:
        dataSecretName: NAME-boot
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: AWSMachineTemplate
        name: NAME-workers
