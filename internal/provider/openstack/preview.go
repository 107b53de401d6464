package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// previewReads lets the machines of one preview share their reads.
const previewReads = 10 * time.Second

type preview struct {
	connector *cloud.Connector
	proposal  contract.Proposal
	infra     *infrav1.OpenStackCluster
	began     time.Time
	report    plan.Report
}

func (o openStack) Preview(ctx context.Context, proposal contract.Proposal) (plan.Report, error) {
	infra, ok := proposal.Infrastructure.(*infrav1.OpenStackCluster)
	if !ok {
		return plan.Report{}, fmt.Errorf("the OpenStack provider cannot preview a %T", proposal.Infrastructure)
	}
	v := &preview{connector: o.connector, proposal: proposal, infra: infra.DeepCopy(), began: time.Now()}
	name := Kinds().Cluster.Kind + "/" + infra.Name
	if err := v.sortOut(name, v.cluster(ctx, name)); err != nil {
		return v.report, err
	}
	for _, planned := range proposal.Machines {
		machine, ok := planned.Infrastructure.(*infrav1.OpenStackMachine)
		if !ok || machine == nil {
			continue
		}
		source := cmp.Or(planned.Source, Kinds().Machine.Kind+"/"+machine.Name)
		if err := v.sortOut(source, v.machine(ctx, planned, machine)); err != nil {
			return v.report, err
		}
	}
	return v.report, nil
}

// connect returns an account whose reads are no older than the preview.
func (v *preview) connect(ctx context.Context, obj client.Object, ref infrav1.IdentityReference) (*cloud.Account, error) {
	account, err := connect(ctx, v.connector, v.proposal.Store, obj, ref)
	if err != nil {
		return nil, err
	}
	return account.Sharing(min(time.Since(v.began), previewReads)), nil
}

func (v *preview) cluster(ctx context.Context, name string) error {
	if v.proposal.Deleting && !mayHaveResources(v.infra) {
		return nil
	}
	account, err := v.connect(ctx, v.infra, v.infra.Spec.IdentityRef)
	if err != nil {
		return err
	}
	if v.proposal.Deleting {
		p, err := surveyClusterRemoval(ctx, account, v.infra)
		if err != nil {
			return err
		}
		// Each machine lists its own.
		p.Steps = where(p.Steps, func(s step) bool { return !strings.HasPrefix(string(s.Key), machinesPrefix) })
		return v.take(name, p)
	}
	c, err := surveyCluster(ctx, account, v.infra, v.proposal.Cluster.Name, v.backends())
	if err != nil {
		return err
	}
	v.warn(name, c)
	return v.take(name, c.planner)
}

func (v *preview) backends() []backend {
	var backends []backend
	for _, planned := range v.proposal.Machines {
		machine, ok := planned.Infrastructure.(*infrav1.OpenStackMachine)
		if ok && machine != nil && planned.Fate != contract.Leaves && inControlPlane(planned.Machine) && machine.Lost() == "" {
			backends = append(backends, backendOf(v.infra, machine))
		}
	}
	return backends
}

func (v *preview) machine(ctx context.Context, planned contract.PlannedMachine, machine *infrav1.OpenStackMachine) error {
	m := member{v.infra, planned.Machine, machine, field.NewPath(cmp.Or(planned.SourcePath, "spec"))}
	name := Kinds().Machine.Kind + "/" + machine.Name
	leaves := planned.Fate == contract.Leaves || v.proposal.Deleting
	if (leaves && !mayHaveResources(machine)) || (!leaves && machine.Lost() != "") {
		return nil
	}
	account, err := v.connect(ctx, machine, m.identity())
	if machine.Spec.IdentityRef == nil && fault.IsPermanent(err) {
		return nil // the cluster has reported it
	} else if err != nil {
		return err
	}
	if leaves {
		p, err := surveyMachineRemoval(ctx, account, m)
		if err != nil {
			return err
		}
		return v.take(name, p)
	}
	p, err := surveyMachine(ctx, account, m, func() (string, error) { return "", nil })
	if err != nil {
		return err
	}
	return v.take(name, p.planner)
}

// take adds a plan's steps to the report. It returns the faults that name a field, and warns of the others:
// trouble in the cloud must not stop the very edit that might mend it.
func (v *preview) take(name string, p *planner) error {
	v.report.Actions = append(v.report.Actions, p.Actions(name)...)
	var problems []error
	for _, err := range p.faults {
		if _, ok := errors.AsType[*fieldProblem](err); ok {
			problems = append(problems, err)
		} else {
			v.report.Warnings = append(v.report.Warnings, plan.Finding{Object: name, Message: err.Error()})
		}
	}
	return errors.Join(problems...)
}

// sortOut moves what the user can mend into the report, and returns the rest.
func (v *preview) sortOut(name string, err error) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return errors.Join(each(joined.Unwrap(), func(err error) error { return v.sortOut(name, err) })...)
	}
	if !fault.IsPermanent(err) {
		return err
	}
	list, finding := &v.report.Problems, plan.Finding{Object: name, Message: err.Error()}
	if problem, ok := errors.AsType[*fieldProblem](err); ok {
		finding.Field, finding.Message = problem.path.String(), problem.message
		if problem.minor || (problem.unmatched && v.mayYetMatch(problem)) {
			list = &v.report.Warnings
		}
	}
	if !slices.Contains(*list, finding) {
		*list = append(*list, finding)
	}
	return nil
}

// mayYetMatch reports whether a port's filter may mean the network that this very change makes.
func (v *preview) mayYetMatch(problem *fieldProblem) bool {
	return managesNetwork(&v.infra.Spec) && !v.infra.Provisioned() && strings.Contains(problem.path.String(), ".ports[")
}

func (v *preview) warn(name string, c *clusterPlanner) {
	add := func(path *field.Path, message string) {
		v.report.Warnings = append(v.report.Warnings, plan.Finding{Object: name, Field: path.String(), Message: message})
	}
	if hasBalancer(c.spec) && wantsFloatingIP(c.spec) && len(c.spec.APIServer.ManagedLoadBalancer.AllowedCIDRs) > 0 &&
		!managesNetwork(c.spec) && len(c.status.Router.IPs) == 0 {
		add(specPath.Child("apiServer", "managedLoadBalancer", "allowedCIDRs"),
			"the project cannot see this network's router, so its address cannot be added for you; list it here, or the nodes are locked out")
	}
	if c.spec.ManagedSecurityGroups == nil {
		return
	}
	for _, r := range c.rulesFor(workerRole) {
		prefix, _ := asPrefix(cmp.Or(r.RemotePrefix, "0.0.0.0/0"))
		nodePorts := ptr.Deref(r.PortMin, 0) <= 32767 && ptr.Deref(r.PortMax, 65535) >= 30000 && slices.Contains([]string{"", "any", "tcp", "udp", "6", "17"}, r.Protocol)
		if r.Direction == "ingress" && r.RemoteGroup == "" && prefix.Bits() == 0 && nodePorts {
			add(specPath.Child("managedSecurityGroups"), fmt.Sprintf("the rule %q opens node ports to the world; give it a remoteIPPrefix", r.description))
		}
	}
}
