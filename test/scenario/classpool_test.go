package scenario

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/test/world"
)

const poolClass = `  workers:
    machinePools:
      - class: spot
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: standard-worker}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachinePoolTemplate, name: standard}
`

const poolPatch = `  patches:
    - name: pool-type
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
            kind: AWSMachinePoolTemplate
            matchResources: {machinePoolClass: {names: [spot]}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/awsLaunchTemplate/instanceType, valueFrom: {variable: workerType}}
`

const clusterWithPool = `
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachinePoolTemplate
metadata: {name: standard}
spec: {template: {spec: {minSize: 0, maxSize: 5, awsLaunchTemplate: {iamInstanceProfile: nodes.cluster-api-provider-aws.sigs.k8s.io}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop}
spec:
  topology:
    classRef: {name: standard}
    version: v1.33.4
    variables: [{name: region, value: eu-west-1}, {name: workerType, value: t3.large}]
    controlPlane: {replicas: 1}
    workers: {machinePools: [{name: batch, class: spot, replicas: 2, variables: {overrides: [{name: workerType, value: c5.large}]}}]}
`

func TestPoolOfAClassIsBuiltUpgradedAndDropped(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		example, err := os.ReadFile("../../examples/class/class.yaml")
		if err != nil {
			t.Fatal(err)
		}
		class := strings.NewReplacer("  workers:\n", poolClass, "  patches:\n", poolPatch).Replace(string(example))
		for _, version := range []string{"v1.33.4", "v1.34.3"} {
			manifest := strings.Replace(clusterWithPool, "v1.33.4", version, 1)
			w.Apply(class, manifest)
			w.Advance(30 * time.Minute)
			w.RequireReady("shop")
			nodes, err := w.Nodes.API("shop").CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
			if err != nil || len(nodes.Items) != 3 || slices.ContainsFunc(nodes.Items, func(n corev1.Node) bool { return n.Status.NodeInfo.KubeletVersion != version }) {
				t.Fatalf("want three nodes at %s (%v):\n%s", version, err, w.Describe("shop"))
			}
			if p := w.Plan(class, manifest); p.Changes {
				t.Errorf("the second plan is not empty: %+v", p)
			}
		}
		if pool := guardtest.All(w.Driver, &awsv1.AWSMachinePool{}); len(pool) != 1 || pool[0].Spec.AWSLaunchTemplate.InstanceType != "c5.large" {
			t.Errorf("the pool's override is lost: %+v", pool)
		}
		without, _, _ := strings.Cut(strings.Replace(clusterWithPool, "v1.33.4", "v1.34.3", 1), "    workers:")
		w.Apply(class, without)
		if w.Advance(30 * time.Minute); len(w.AWS.ScalingGroups()) > 0 {
			t.Errorf("the dropped pool stays:\n%s", w.Describe("shop"))
		}
		deleteAndWantNothingLeft(t, w, "shop")
	})
}
