package cluster

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/planner"
)

// Adopt enters the resources that Cluster API made for c in its journal, and fills in its status. It writes nothing to AWS.
func Adopt(ctx context.Context, account *aws.Account, cluster *clusterv1.Cluster, c *awsv1.AWSCluster, original map[string]any) error {
	// Cluster API leaves the namespace out of a classic balancer's name.
	if name, _, _ := unstructured.NestedString(original, "status", "networkStatus", "apiServerElb", "name"); name != "" && name != planner.BalancerName(OwnerOf(c), c.Spec) {
		c.Spec.ControlPlaneLoadBalancer = cmp.Or(c.Spec.ControlPlaneLoadBalancer, &awsv1.AWSLoadBalancerSpec{})
		c.Spec.ControlPlaneLoadBalancer.Name = name
	}
	o, _ := previewer(account, cluster, c) // it has no journal yet
	s, err := o.observe(ctx, aws.Fresh)
	if err != nil {
		return err
	}
	// Addresses are in no VPC, so only their gateways lead to them.
	for _, nat := range s.Cloud.NATs {
		found, err := account.Addresses(ctx, aws.Fresh, nat.PublicIPs...)
		if err != nil {
			return err
		}
		s.Cloud.Addresses = append(s.Cloud.Addresses, found...)
	}
	bastion, _, _ := unstructured.NestedString(original, "status", "bastion", "id")
	guard.SetAnnotation(c, plan.JournalAnnotation, plan.Inherit(planner.Inherited(s, bastion), guard.CreatedAt(c)))

	o, _ = previewer(account, cluster, c)
	design, err := o.design(ctx, aws.Fresh)
	if err = cmp.Or(err, refusal(design.Problems)); err != nil {
		return fmt.Errorf("AWSCluster/%s: %w", c.Name, err)
	}
	setRecord(c, design.InheritedRecord())
	describe(c, design)
	c.Status.Ready = true
	return nil
}
