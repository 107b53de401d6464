package cluster

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/planner"
)

// Preview reports what the controller would do. It also returns a copy of c with the status that machines
// would find: every subnet and group is in it, with an empty id if it is still to be made.
func Preview(ctx context.Context, account *aws.Account, cluster *clusterv1.Cluster, c *awsv1.AWSCluster) (plan.Report, *awsv1.AWSCluster, error) {
	o, damage := previewer(account, cluster, c)
	name := "AWSCluster/" + c.Name
	if damage != nil {
		return plan.Report{Problems: []plan.Finding{{Object: name, Field: "metadata.annotations", Message: damage.Error()}}}, o.object, nil
	}
	design, err := o.design(ctx, aws.Fresh)
	if err != nil {
		return plan.Report{}, nil, err
	}
	access, err := o.designAccess(ctx, true)
	if err != nil {
		return plan.Report{}, nil, err
	}
	design.Plan.Add(access.plan.Steps...)
	design.Problems, design.Warnings = append(design.Problems, access.problems...), append(design.Warnings, access.warnings...)
	report := plan.Report{Problems: findings(name, design.Problems), Warnings: findings(name, design.Warnings)}
	if len(design.Problems) == 0 {
		report.Actions = planner.Actions(design.Plan, name)
	}
	o.object.Status.Network, o.object.Status.FailureDomains = design.Network, design.FailureDomains
	return report, o.object, nil
}

// PreviewDeletion reports what deleting the cluster would remove, apart from its machines.
func PreviewDeletion(ctx context.Context, account *aws.Account, cluster *clusterv1.Cluster, c *awsv1.AWSCluster) (plan.Report, error) {
	o, _ := previewer(account, cluster, c) // a damaged journal never blocks a deletion
	s, err := o.observe(ctx, aws.Fresh)
	if err != nil {
		return plan.Report{}, err
	}
	var own []aws.Instance
	for _, instance := range s.Instances {
		if instance.Tags[aws.MachineTag]+instance.Tags[aws.PoolTag] == "" {
			own = append(own, instance)
		}
	}
	s.Instances = own
	access, err := o.designAccessTeardown(ctx)
	access.plan.Add(planner.Teardown(s).Steps...)
	return plan.Report{Actions: planner.Actions(access.plan, "AWSCluster/"+c.Name)}, err
}

func previewer(account *aws.Account, cluster *clusterv1.Cluster, c *awsv1.AWSCluster) (observer, error) {
	c = c.DeepCopy()
	if cluster != nil {
		metav1.SetMetaDataLabel(&c.ObjectMeta, clusterv1.ClusterNameLabel, cluster.Name)
	}
	journal, err := plan.OpenJournal(c.Annotations[plan.JournalAnnotation], nil)
	return observer{account: account, object: c, cluster: cluster, journal: journal}, err
}

func findings(object string, remarks []planner.Remark) []plan.Finding {
	var all []plan.Finding
	for _, remark := range remarks {
		all = append(all, plan.Finding{Object: object, Field: remark.Field, Message: remark.Message})
	}
	return all
}
