// Package aws builds clusters and machines on Amazon Web Services.
package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest/awsrules"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
	"github.com/bulkhead/bulkhead/internal/provider/aws/machine"
	"github.com/bulkhead/bulkhead/internal/provider/aws/pool"
)

type provider struct{ connector *cloud.Connector }

// New returns the provider, which reaches AWS through connector.
func New(connector *cloud.Connector) contract.Provider { return provider{connector: connector} }

// Kinds describes the provider's kinds.
func Kinds() contract.Kinds {
	return contract.Kinds{
		Cluster: awsv1.GroupVersion.WithKind("AWSCluster"), Machine: awsv1.GroupVersion.WithKind("AWSMachine"),
		Pool: awsv1.GroupVersion.WithKind("AWSMachinePool"), InPlace: awsrules.InPlace, Effective: awsrules.Effective,
	}
}

func (provider) Kinds() contract.Kinds { return Kinds() }

func (p provider) Controllers(env guard.Env) []guard.Controller {
	return slices.Concat(identity.New(env), []guard.Controller{cluster.New(env, p.connector)}, machine.New(env, p.connector))
}

func (p provider) Preview(ctx context.Context, proposal contract.Proposal) (plan.Report, error) {
	infra, ok := proposal.Infrastructure.(*awsv1.AWSCluster)
	if !ok {
		return plan.Report{}, fmt.Errorf("preview an AWS cluster: its infrastructure is a %T", proposal.Infrastructure)
	}
	if proposal.Deleting && cluster.OwnerOf(infra).ID == "" {
		return plan.Report{}, nil // nothing was built, so not even credentials are needed
	}
	who, err := identity.Resolve(ctx, proposal.Store, infra.Namespace, infra.Spec.IdentityRef)
	if fault.IsPermanent(err) {
		return identityProblem(infra, err, proposal.Deleting), nil
	} else if err != nil {
		return plan.Report{}, err
	}
	account, err := p.connector.Connect(ctx, who, infra.Spec.Region)
	if err != nil {
		return plan.Report{}, err
	}
	if proposal.Deleting {
		return previewDeletion(ctx, account, proposal, infra)
	}
	report, projected, err := cluster.Preview(ctx, account, proposal.Cluster, infra)
	if err != nil || len(projected.Status.Network.Subnets) == 0 {
		return report, err // without a network, all that could be said of machines is that they have none
	}
	proposal.Infrastructure = projected
	proposal.SpreadControlPlane(projected.Zones())
	machines, err := previewMachines(ctx, account, proposal, projected)
	report.Merge(machines)
	return report, err
}

func previewMachines(ctx context.Context, account *cloud.Account, proposal contract.Proposal, infra *awsv1.AWSCluster) (plan.Report, error) {
	report, err := machine.Preview(ctx, account, proposal)
	if err != nil {
		return report, err
	}
	pools, err := pool.Preview(ctx, account, infra, proposal)
	report.Merge(pools)
	return report, err
}

func previewDeletion(ctx context.Context, account *cloud.Account, proposal contract.Proposal, infra *awsv1.AWSCluster) (plan.Report, error) {
	report, err := previewMachines(ctx, account, proposal, infra)
	if err != nil {
		return report, err
	}
	rest, err := cluster.PreviewDeletion(ctx, account, proposal.Cluster, infra)
	report.Merge(rest)
	return report, err
}

// identityProblem only warns during a deletion, which goes on once the identity has been mended.
func identityProblem(infra *awsv1.AWSCluster, err error, deleting bool) plan.Report {
	const field = "spec.identityRef"
	findings := []plan.Finding{{Object: "AWSCluster/" + infra.Name, Field: field, Message: strings.TrimPrefix(err.Error(), field+": ")}}
	if deleting {
		return plan.Report{Warnings: findings}
	}
	return plan.Report{Problems: findings}
}
