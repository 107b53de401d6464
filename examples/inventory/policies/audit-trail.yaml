# API requests and network flows are both recorded.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: audit-trail
spec:
  background: true
  rules:
    - name: audit-trail
      match:
        any:
          - resources:
              kinds: [AWSAdapterConfig]
      validate:
        failureAction: Audit
        message: Turn on the audit log, and a flow log for the cluster's VPC.
        deny:
          conditions:
            any:
              - key: "{{ request.object.status.eksCluster.logging.audit == `true` && request.object.status.eksCluster.networking.vpc.flowLogsEnabled == `true` }}"
                operator: Equals
                value: false
