apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  topology:
    classRef: {name: standard}
    version: v1.33.4
    variables:
      - {name: region, value: eu-west-1}
      - {name: team, value: checkout}
    controlPlane:
      replicas: 3
    workers:
      machineDeployments:
        - {name: web, class: worker, replicas: 2, failureDomain: eu-west-1a}
        - name: batch
          class: worker
          replicas: 1
          failureDomain: eu-west-1b
          variables:
            overrides:
              - {name: workerType, value: m5.xlarge}
