package machine_test

import (
	"fmt"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

func TestTemplateTellsTheAutoscalerWhatANodeWouldBeLike(t *testing.T) {
	run(t, func(t *testing.T, r *rig) {
		template := &awsv1.AWSMachineTemplate{ObjectMeta: named("pool")}
		template.Labels, template.Spec.Template.Spec.InstanceType = nil, "t3.large"
		expect := func(want string) {
			t.Helper()
			r.Settle()
			r.Refresh(template)
			capacity := template.Status.Capacity
			if got := fmt.Sprint(capacity.Cpu(), " ", capacity.Memory(), " ", capacity.StorageEphemeral(), " ", template.Status.NodeInfo); got != want {
				t.Errorf("status = %s, want %s", got, want)
			}
		}
		r.Create(template)
		expect("0 0 0 <nil>")

		group := &clusterv1.MachineDeployment{ObjectMeta: named("pool"), Spec: clusterv1.MachineDeploymentSpec{ClusterName: "shop"}}
		group.Spec.Template.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{Kind: "AWSMachineTemplate", Name: "pool"}
		r.Create(group)
		expect("2 8Gi 0 &{amd64 linux}")

		r.Edit(template, func() {
			template.Spec.Template.Spec = awsv1.AWSMachineSpec{InstanceType: "m6g.xlarge", RootVolume: &awsv1.Volume{Size: 50}}
		})
		expect("4 16Gi 50Gi &{arm64 linux}")
		r.cloud.ResetCalls()
		r.Crash()
		expect("4 16Gi 50Gi &{arm64 linux}")
		if calls := r.cloud.Calls("DescribeInstanceTypes"); len(calls) > 0 {
			t.Errorf("a restart made %d calls", len(calls))
		}

		r.Edit(template, func() { template.Spec.Template.Spec.InstanceType = "REPLACEME" })
		expect("0 0 0 <nil>")
	})
}
