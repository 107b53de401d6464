# Nodes have no public address, and pods cannot reach a node's credentials.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: sealed-nodes
spec:
  background: true
  rules:
    - name: sealed-nodes
      match:
        any:
          - resources:
              kinds: [AWSAdapterConfig]
      validate:
        failureAction: Audit
        message: Launch nodes without a public address, and with a metadata hop limit of 1.
        deny:
          conditions:
            any:
              - key: "{{ (request.object.status.eksCluster.compute.reservations[].instances[] || `[]`)[?publicDnsName || httpPutResponseHopLimit != `1`] | length(@) }}"
                operator: GreaterThan
                value: 0
