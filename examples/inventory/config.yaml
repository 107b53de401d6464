# With `bulkhead serve` running, this object's status follows the EKS cluster "shop".
apiVersion: security.nirmata.io/v1alpha1
kind: AWSAdapterConfig
metadata:
  name: shop
spec:
  name: shop
  region: us-west-2
