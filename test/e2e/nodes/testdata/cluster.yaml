apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: real
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.244.0.0/16]
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: real-control-plane}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSCluster, name: real}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata:
  name: real
spec:
  region: us-east-1
  sshKeyName: ""
  controlPlaneLoadBalancer:
    loadBalancerType: nlb
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: real
spec:
  template:
    spec:
      instanceType: t3.large
      sshKeyName: ""
      iamInstanceProfile: control-plane.cluster-api-provider-aws.sigs.k8s.io
      ami:
        id: ${IMAGE}
      cloudInit:
        insecureSkipSecretsManager: ${PLAIN}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: real-control-plane
spec:
  replicas: ${CONTROL_PLANES}
  version: v${VERSION}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: real}
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration: &registration
        name: "{{ ds.meta_data.local_hostname }}"
        kubeletExtraArgs:
        - {name: cloud-provider, value: external}
    joinConfiguration:
      nodeRegistration: *registration
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: real-workers
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ ds.meta_data.local_hostname }}"
          kubeletExtraArgs:
          - {name: cloud-provider, value: external}
      users:
      - {name: operator1, gecos: "yes, no"}
      files:
      - path: /etc/proof
        content: |
          host {{ ds.meta_data["local-hostname"].split('.')[0] }}
          length ${#list[@]}
      - path: /etc/proof-secret
        contentFrom:
          secret: {name: proof, key: bytes}
      bootCommands:
      - echo boot >> /etc/proof-order
      preKubeadmCommands:
      - "echo 'pre: #1' >> /etc/proof-order"
      postKubeadmCommands:
      - cat /run/cluster-api/bootstrap-success.complete >> /etc/proof-order
---
apiVersion: v1
kind: Secret
metadata:
  name: proof
data:
  bytes: /wAB
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: real-workers
spec:
  clusterName: real
  replicas: 1
  selector:
    matchLabels: {pool: workers}
  template:
    metadata:
      labels: {pool: workers}
    spec:
      clusterName: real
      version: v${VERSION}
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: real-workers}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachineTemplate, name: real}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: real-workers
spec:
  clusterName: real
  selector:
    matchLabels: {pool: workers}
  checks:
    unhealthyNodeConditions:
    - {type: Ready, status: Unknown, timeoutSeconds: 30}
