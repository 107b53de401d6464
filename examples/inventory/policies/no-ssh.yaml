# No node group opens SSH.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: no-ssh
spec:
  background: true
  rules:
    - name: no-ssh
      match:
        any:
          - resources:
              kinds: [AWSAdapterConfig]
      validate:
        failureAction: Audit
        message: Replace the node groups that have an SSH key.
        deny:
          conditions:
            any:
              - key: "{{ (request.object.status.eksCluster.compute.nodeGroups || `[]`)[?remoteAccessConfig] | length(@) }}"
                operator: GreaterThan
                value: 0
