package machine

import (
	"context"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Template is what a pool's instances are launched with.
type Template struct {
	// Launch has no subnet and no user data, and its tags name no machine.
	Launch aws.Launch
	// Incomplete says that the cluster's security groups are still to be made.
	Incomplete bool
	// Problems and Warnings have paths within the machine's spec.
	Problems, Warnings []plan.Finding
}

// TemplateFor resolves a spec as it would be for one machine. With thorough set, it also makes a preview's checks.
func TemplateFor(ctx context.Context, account *aws.Account, cluster *awsv1.AWSCluster, infra *awsv1.AWSMachine, version string, thorough bool) (Template, error) {
	s := subject{infra: infra, cluster: cluster, machine: &clusterv1.Machine{Spec: clusterv1.MachineSpec{Version: version}}}
	chosen, err := chooseParts(ctx, account, s)
	if err != nil {
		return Template{}, err
	}
	doubts := chosen.groups.unmatched
	if thorough {
		wrong, more, err := precheck(ctx, account, s, chosen.image)
		if err != nil {
			return Template{}, err
		}
		chosen.wrong, doubts = append(chosen.wrong, wrong...), append(doubts, more...)
	}
	launch := launchOf(s, chosen)
	launch.PublicIP = infra.Spec.PublicIP
	delete(launch.Tags, aws.MachineTag)
	return Template{Launch: launch, Incomplete: chosen.groups.incomplete, Problems: chosen.wrong.findings(), Warnings: doubts.findings()}, nil
}

func (ps problems) findings() (all []plan.Finding) {
	for _, p := range ps {
		all = append(all, plan.Finding{Field: p.field, Message: p.message})
	}
	return all
}

// SubnetsNamed returns the subnets that a reference matches in a cluster's VPC.
func SubnetsNamed(ctx context.Context, account *aws.Account, network awsv1.NetworkStatus, ref awsv1.AWSResourceReference) ([]awsv1.SubnetStatus, error) {
	return namedSubnets(ctx, account, network, ref)
}

// ClusterOf returns the AWSCluster of the named Cluster, or nil.
func ClusterOf(ctx context.Context, env guard.Env, namespace, name string) (*awsv1.AWSCluster, error) {
	return awsClusterOf(ctx, env, namespace, name)
}
