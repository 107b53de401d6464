{{- define "registration" }}{name: "{{ "{{ v1.local_hostname }}" }}", kubeletExtraArgs: [{name: cloud-provider, value: external}, {name: provider-id, value: "openstack:///{{ "{{ v1.instance_id }}" }}"}]}{{ end }}
{{- template "kubeadm.yaml" . }}
---
apiVersion: v1
kind: Secret
metadata: {name: cloud}
stringData:
  clouds.yaml: '{{ .CloudsYAML }}'
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata: {name: {{ .Name }}}
spec:
  identityRef: {name: cloud, cloudName: demo}
  managedSubnets: [{cidr: 10.6.0.0/24}]
  managedSecurityGroups: {}
  tags: [{{ if .Step }}second{{ else }}first{{ end }}]
  apiServer:
    managedLoadBalancer: {additionalPorts: [{{ if .Step }}9345{{ else }}8132{{ end }}]}
  bastion:
    enabled: {{ and (eq .Name "subject") (not .Step) }}
    spec: {flavor: {filter: {name: small}}, image: {filter: {name: node}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachineTemplate
metadata: {name: {{ .Name }}}
spec:
  template:
    spec: {flavor: {filter: {name: small}}, image: {filter: {name: node}}, rootVolume: {sizeGiB: 20}}
