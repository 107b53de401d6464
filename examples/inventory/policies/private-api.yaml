# The Kubernetes API cannot be reached from the internet.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: private-api
spec:
  background: true
  rules:
    - name: private-api
      match:
        any:
          - resources:
              kinds: [AWSAdapterConfig]
      validate:
        failureAction: Audit
        message: Turn off the cluster's public endpoint.
        deny:
          conditions:
            any:
              - key: "{{ request.object.status.eksCluster.networking.vpc.endpointPublicAccess == `false` }}"
                operator: Equals
                value: false
