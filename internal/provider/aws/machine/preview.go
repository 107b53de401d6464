package machine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
)

// Preview reports what the controller would do for a proposal's machines. The AWSCluster's
// status must hold the network as it will be, with empty ids for what is still to be made.
func Preview(ctx context.Context, account *aws.Account, proposal contract.Proposal) (plan.Report, error) {
	cluster, ok := proposal.Infrastructure.(*awsv1.AWSCluster)
	if !ok {
		return plan.Report{}, fmt.Errorf("preview AWS machines: the cluster's infrastructure is a %T", proposal.Infrastructure)
	}
	v := preview{account: account, cluster: cluster, spreads: map[string]*spread{}}
	for _, planned := range proposal.Machines {
		if proposal.Deleting {
			planned.Fate = contract.Leaves
		}
		if infra, ok := planned.Infrastructure.(*awsv1.AWSMachine); ok && infra != nil {
			if err := v.machine(ctx, planned, infra); err != nil {
				return v.report, fmt.Errorf("preview AWSMachine/%s: %w", infra.Name, err)
			}
		}
	}
	v.warnOfSingleZones()
	return v.report, nil
}

type preview struct {
	account *aws.Account
	cluster *awsv1.AWSCluster
	spreads map[string]*spread
	report  plan.Report
}

func (v *preview) machine(ctx context.Context, planned contract.PlannedMachine, infra *awsv1.AWSMachine) error {
	journal, _ := plan.OpenJournal(infra.Annotations[plan.JournalAnnotation], nil) // the controller reports a damaged one
	s := subject{infra: infra, machine: cmp.Or(planned.Machine, &clusterv1.Machine{}), cluster: v.cluster, journal: journal.Entries()}
	var seen sighting
	if planned.Fate != contract.Arrives {
		var err error
		if seen, err = sight(ctx, v.account, s, aws.Recent); err != nil {
			return err
		}
	}
	switch {
	case planned.Fate == contract.Leaves:
		v.list(s, planTeardown(s, seen, time.Now()))
		return nil
	case seen.instance == nil && s.instanceID() == "":
		return v.arrival(ctx, planned, s)
	default:
		return v.upkeep(ctx, planned, s, seen)
	}
}

func (v *preview) arrival(ctx context.Context, planned contract.PlannedMachine, s subject) error {
	chosen, err := choose(ctx, v.account, s)
	if err != nil {
		return err
	}
	wrong, doubts, err := precheck(ctx, v.account, s, chosen.image)
	if err != nil {
		return err
	}
	// Filters may be meant for subnets that the same change makes.
	unmade := slices.ContainsFunc(v.cluster.Status.Network.Subnets, func(subnet awsv1.SubnetStatus) bool { return subnet.ResourceID == "" })
	chosen.wrong = slices.DeleteFunc(chosen.wrong, func(p problem) bool { return unmade && p.field == "subnet.filters" })
	v.point(&v.report.Problems, planned, s, slices.Concat(chosen.wrong, wrong))
	v.point(&v.report.Warnings, planned, s, slices.Concat(chosen.groups.unmatched, doubts))
	v.place(planned, s, chosen.subnet.AvailabilityZone, true)

	var data delivery
	if !s.infra.Spec.CloudInit.InsecureSkipSecretsManager {
		data.stash = cmp.Or(s.stash(), &stash{Secrets: userdata.Secrets{Prefix: userdata.NamePrefix}})
	}
	p := planLaunch(s, chosen, data)
	if balancer := v.cluster.Spec.ControlPlaneLoadBalancer; s.isControlPlane() && (balancer == nil || balancer.LoadBalancerType != awsv1.LoadBalancerTypeDisabled) {
		p.Add(step{Key: "balancer-target", Verb: plan.Create}) // its pools may not exist yet
	}
	v.list(s, p)
	return nil
}

// upkeep checks only what changes in place: the rest of a launched machine's spec has no effect.
func (v *preview) upkeep(ctx context.Context, planned contract.PlannedMachine, s subject, seen sighting) error {
	observed, err := observe(ctx, v.account, s, seen)
	if err != nil {
		return err
	}
	v.point(&v.report.Problems, planned, s, observed.groups.invalid)
	v.point(&v.report.Warnings, planned, s, observed.groups.unmatched)
	v.list(s, planUpkeep(s, observed))
	if seen.alive() {
		v.place(planned, s, seen.instance.Zone, false)
		return nil
	}
	advice := "if it is gone for good, delete the Machine and create another"
	if planned.Group != "" {
		advice = "if it is gone for good, " + planned.Group + " replaces the machine"
	}
	v.report.Warnings = append(v.report.Warnings, plan.Finding{
		Object: "AWSMachine/" + s.infra.Name, Message: fmt.Sprintf("EC2 shows no live instance %s of this machine; %s", s.instanceID(), advice),
	})
	return nil
}

func (v *preview) list(s subject, p steps) {
	v.report.Actions = append(v.report.Actions, p.Actions("AWSMachine/"+s.infra.Name)...)
}

// point adds findings at the place that their settings come from, once however many machines share it.
func (v *preview) point(findings *[]plan.Finding, planned contract.PlannedMachine, s subject, found problems) {
	for _, p := range found {
		finding := plan.Finding{
			Object: cmp.Or(planned.Source, "AWSMachine/"+s.infra.Name), Field: cmp.Or(planned.SourcePath, "spec") + "." + p.field, Message: p.message,
		}
		if p.inherited {
			finding.Object, finding.Field = "AWSCluster/"+v.cluster.Name, "spec."+p.field
		}
		if !slices.Contains(*findings, finding) {
			*findings = append(*findings, finding)
		}
	}
}
