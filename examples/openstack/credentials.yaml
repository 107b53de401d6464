# The sandbox accepts these as they are. For a real cloud, use the clouds.yaml that its dashboard
# gives you for an application credential, and keep this file out of version control.
apiVersion: v1
kind: Secret
metadata:
  name: lagoon-cloud
stringData:
  clouds.yaml: |
    clouds:
      openstack:
        auth_type: v3applicationcredential
        region_name: RegionOne
        auth:
          auth_url: https://keystone.example.invalid/v3
          application_credential_id: replace-me
          application_credential_secret: replace-me
