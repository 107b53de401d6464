package inventory_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/google/go-cmp/cmp"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/provider/aws/inventory"
	"github.com/bulkhead/bulkhead/test/moto"
)

func TestCreatingNodeGroupOnMoto(t *testing.T) {
	server, ctx := moto.Start(t), t.Context()
	byHand := server.ByHand()
	byHand.Region = region
	api, role := eks.NewFromConfig(byHand), new("arn:aws:iam::123456789012:role/shop")
	_, err := api.CreateCluster(ctx, &eks.CreateClusterInput{Name: new("shop"), RoleArn: role, ResourcesVpcConfig: &ekstypes.VpcConfigRequest{}})
	must(t, err)
	for _, name := range []string{"batch", "system"} {
		_, err = api.CreateNodegroup(ctx, &eks.CreateNodegroupInput{ClusterName: new("shop"), NodegroupName: &name, NodeRole: role, Subnets: []string{"subnet-1"}})
		must(t, err)
	}
	_, err = ecr.NewFromConfig(byHand).CreateRepository(ctx, &ecr.CreateRepositoryInput{RepositoryName: new("web"), ImageTagMutability: "IMMUTABLE"})
	must(t, err)
	// moto's groups are active at once, so the proxy answers for this one.
	creating := readFile(t, "testdata/creating-node-group.json")
	server.After(func(call moto.Call, reply *moto.Reply) bool {
		if call.Action == "GET /clusters/shop/node-groups/batch" {
			reply.Body = creating
		}
		return true
	})

	configs, err := inventory.Read(ctx, aws.NewConnector(server.Config), region)
	must(t, err)
	shop := configs[0]
	groups := shop.Status.EKSCluster.Compute.NodeGroups
	if len(groups) != 2 || groups[1].Status != "ACTIVE" || groups[1].Resources == nil {
		t.Fatalf("groups = %s, want batch and a whole system; stale: %s", asJSON(groups), asJSON(shop.Status.StaleSections))
	}
	if diff := cmp.Diff(inventoryv1.NodeGroup{
		Name: "batch", NodeGroupARN: "arn:aws:eks:us-west-2:123456789012:nodegroup/shop/batch/0", Status: "CREATING", CreatedAt: "2023-04-05 14:11:40 +0000 UTC",
		CapacityType: "ON_DEMAND", NodeRole: "arn:aws:iam::123456789012:role/shop-nodes", Subnets: []string{"subnet-0123456789abcdef0"},
		ScalingConfig: &inventoryv1.Scaling{MinSize: new(int32(1)), MaxSize: new(int32(3)), DesiredSize: new(int32(2))},
	}, groups[0]); diff != "" {
		t.Errorf("batch:\n%s", diff)
	}
	if repositories := shop.Status.ECRRepositories; len(repositories) != 1 || *repositories[0].ImageTagMutable {
		t.Errorf("repositories = %s, want one that is immutable", asJSON(repositories))
	}
	if got := complete(shop); got.Status != "False" || server.Counts().Writes != 0 {
		t.Errorf("Complete = %s after %d writes, want False after none", got.Status, server.Counts().Writes)
	}
	t.Logf("what moto cannot answer: %s", asJSON(shop.Status.StaleSections))
}
