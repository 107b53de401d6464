# A pushed image tag can never be overwritten.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: immutable-images
spec:
  background: true
  rules:
    - name: immutable-images
      match:
        any:
          - resources:
              kinds: [AWSAdapterConfig]
      validate:
        failureAction: Audit
        message: Make every ECR repository immutable.
        deny:
          conditions:
            any:
              - key: "{{ (request.object.status.ecrRepositories || `[]`)[?imageTagMutable != `false`] | length(@) }}"
                operator: GreaterThan
                value: 0
