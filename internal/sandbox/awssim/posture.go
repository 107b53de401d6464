package awssim

import (
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/inspector2"
	inspectortypes "github.com/aws/aws-sdk-go-v2/service/inspector2/types"
)

// This file has the read-only facts that an inventory looks at, besides EKS itself.

func init() {
	handle(describeRepositories)
	handle(getInspectorStatus)
	handle(describeFlowLogs)
}

type repository struct {
	Resource
	Mutability ecrtypes.ImageTagMutability
}

// PutRepository stocks an ECR repository, or changes it. Mutability is ECR's word, such as "IMMUTABLE".
func (c *Cloud) PutRepository(region, name, mutability string) {
	c.update(func() bool {
		r := c.byHand(region)
		r.Repositories.add(&repository{Resource: r.stocked(name), Mutability: ecrtypes.ImageTagMutability(mutability)})
		return true
	})
}

func describeRepositories(r *request, in *ecr.DescribeRepositoriesInput) (*ecr.DescribeRepositoriesOutput, error) {
	if len(in.RepositoryNames) > 0 {
		return nil, refuse("InvalidParameterException", "The sandbox only lists all repositories")
	}
	found, next, err := pageUpTo(r, r.Repositories.all(), 1000, in.MaxResults, in.NextToken)
	return &ecr.DescribeRepositoriesOutput{NextToken: next, Repositories: each(found, func(repo *repository) ecrtypes.Repository {
		return ecrtypes.Repository{
			RepositoryName: new(repo.ID), RepositoryUri: new(AccountID + ".dkr.ecr." + r.Name + "." + publicDomain + "/" + repo.ID), ImageTagMutability: repo.Mutability,
		}
	})}, err
}

// SetInspector says what Amazon Inspector scans in a region.
func (c *Cloud) SetInspector(region string, instances, repositories bool) {
	c.update(func() bool {
		r := c.account.region(region)
		r.ScansInstances, r.ScansRepositories = instances, repositories
		return true
	})
}

func getInspectorStatus(r *request, in *inspector2.BatchGetAccountStatusInput) (*inspector2.BatchGetAccountStatusOutput, error) {
	if len(without(in.AccountIds, AccountID)) > 0 {
		return nil, refuse("AccessDeniedException", "The caller is not the delegated administrator of the other accounts")
	}
	state := func(on bool) *inspectortypes.State {
		if on {
			return &inspectortypes.State{Status: inspectortypes.StatusEnabled}
		}
		return &inspectortypes.State{Status: inspectortypes.StatusDisabled}
	}
	return &inspector2.BatchGetAccountStatusOutput{Accounts: []inspectortypes.AccountState{{
		AccountId: new(AccountID), State: state(r.ScansInstances || r.ScansRepositories),
		ResourceState: &inspectortypes.ResourceState{Ec2: state(r.ScansInstances), Ecr: state(r.ScansRepositories)},
	}}}, nil
}

// flowLogs lists VPCs, as each has at most one flow log here.
var flowLogs = kind[*VPC]{noun: "flow log", notFound: "InvalidFlowLogId.NotFound", filters: map[string]func(*request, *VPC) []string{
	"resource-id": field(idOf[*VPC]),
}}

func describeFlowLogs(r *request, in *ec2.DescribeFlowLogsInput) (*ec2.DescribeFlowLogsOutput, error) {
	logged := r.VPCs.subset(func(v *VPC) bool { return v.FlowLogs })
	found, next, err := flowLogs.list(r, logged, query{in.FlowLogIds, in.Filter, in.MaxResults, in.NextToken})
	return &ec2.DescribeFlowLogsOutput{NextToken: next, FlowLogs: each(found, func(v *VPC) ec2types.FlowLog {
		return ec2types.FlowLog{FlowLogId: new("fl-0" + digest(v.ID)[:16]), ResourceId: new(v.ID), FlowLogStatus: new("ACTIVE"), TrafficType: ec2types.TrafficTypeAll}
	})}, err
}
