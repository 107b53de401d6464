# The part of a cluster that is the same on every cloud. .Step is 0 at creation, 1 after the change and 2 after the upgrade.
{{- $version := or (and (ge .Step 2) "v1.34.3") "v1.33.4" }}
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: {{ .Name }}}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: {{ .Cloud }}Cluster, name: {{ .Name }}}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: {{ .Name }}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata: {name: {{ .Name }}}
spec:
  replicas: {{ if and .Step (not .Pool) }}3{{ else }}1{{ end }}
  version: {{ $version }}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: {{ .Cloud }}MachineTemplate, name: {{ .Name }}}
  kubeadmConfigSpec:
    initConfiguration:
      nodeRegistration: {{ template "registration" . }}
    joinConfiguration:
      nodeRegistration: {{ template "registration" . }}
{{- if .Pool }}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {name: {{ .Name }}}
spec:
  clusterName: {{ .Name }}
  replicas: {{ if .Step }}2{{ else }}1{{ end }}
  template:
    spec:
      clusterName: {{ .Name }}
      version: {{ $version }}
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfig, name: {{ .Name }}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: AWSMachinePool, name: {{ .Name }}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfig
metadata: {name: {{ .Name }}}
spec:
  joinConfiguration:
    nodeRegistration: {{ template "registration" . }}
{{- else }}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: {{ .Name }}}
spec:
  clusterName: {{ .Name }}
  replicas: 1
  selector: {}
  template:
    spec:
      clusterName: {{ .Name }}
      version: {{ $version }}
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: {{ .Name }}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: {{ .Cloud }}MachineTemplate, name: {{ .Name }}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata: {name: {{ .Name }}}
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration: {{ template "registration" . }}
{{- end }}
