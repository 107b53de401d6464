# Apply this beside any other policy: a rule over a list passes when the list could not be read.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: complete-inventory
spec:
  background: true
  rules:
    - name: complete-inventory
      match:
        any:
          - resources:
              kinds: [AWSAdapterConfig]
      validate:
        failureAction: Audit
        message: The inventory has gaps, so other policies may have passed unchecked. See its Complete condition.
        deny:
          conditions:
            any:
              - key: "{{ (request.object.status.conditions || `[]`)[?type == 'Complete' && status == 'True'] | length(@) }}"
                operator: Equals
                value: 0
