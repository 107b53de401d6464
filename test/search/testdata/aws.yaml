{{- define "registration" }}{name: "{{ "{{ ds.meta_data.local_hostname }}" }}", kubeletExtraArgs: [{name: cloud-provider, value: external}]}{{ end }}
{{- template "kubeadm.yaml" . }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSCluster
metadata: {name: {{ .Name }}}
spec:
  region: us-east-1
  sshKeyName: ""
  additionalTags: {edition: "{{ if .Step }}second{{ else }}first{{ end }}"}
  bastion: {enabled: {{ and (eq .Name "subject") (not .Step) (not .Pool) }}}
  controlPlaneLoadBalancer: {loadBalancerType: {{ if .Pool }}classic{{ else }}nlb{{ end }}}
  network:
    vpc: {availabilityZoneUsageLimit: 1}
    nodePortIngressRuleCidrBlocks: [{{ if .Step }}192.0.2.0/24{{ else }}10.0.0.0/16{{ end }}]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata: {name: {{ .Name }}}
spec:
  template:
    spec: {instanceType: t3.large, iamInstanceProfile: nodes}
{{- if .Pool }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachinePool
metadata: {name: {{ .Name }}}
spec:
  minSize: 0
  maxSize: 4
  awsLaunchTemplate: {instanceType: t3.large, iamInstanceProfile: nodes}
{{- end }}
