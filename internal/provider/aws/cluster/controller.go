// Package cluster reconciles AWSCluster objects: it observes, lets package planner decide, and runs the plan.
package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/planner"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
)

var _ contract.InfrastructureCluster = (*awsv1.AWSCluster)(nil)

// rounds bounds how often one pass plans again. That costs no call, since shared reads show our own writes.
const rounds = 3

type pass = guard.Pass[*awsv1.AWSCluster]

type reconciler struct {
	env       guard.Env
	connector *aws.Connector
}

// New returns the AWSCluster controller.
func New(env guard.Env, connector *aws.Connector) guard.Controller {
	r := reconciler{env: env, connector: connector}
	troubled := func(ctx context.Context) []types.NamespacedName {
		return guard.Keys(ctx, env.Client, &awsv1.AWSCluster{}, func(c *awsv1.AWSCluster) bool { return guard.Trouble(c) != nil })
	}
	return guard.Wrap(env, &awsv1.AWSCluster{}, guard.Reconciler[*awsv1.AWSCluster]{
		Name: "awscluster", Finalizer: awsv1.ClusterFinalizer, IgnoreStatus: true,
		Reconcile: r.reconcile, Finalize: r.finalize, Watches: append(identity.Watches(troubled),
			watchAddresses(env, &awsv1.AWSMachine{}), watchAddresses(env, &awsv1.AWSMachinePool{}).If(guard.Edited)),
	})
}

// watchAddresses wakes a cluster whose balancer admits its machines by address, when one of them comes or goes.
func watchAddresses(env guard.Env, kind client.Object) guard.Watch {
	return guard.On(kind, func(ctx context.Context, member client.Object) []types.NamespacedName {
		return guard.Keys(ctx, env.Client, &awsv1.AWSCluster{}, func(c *awsv1.AWSCluster) bool { return planner.AdmitsPublicMachines(c.Spec) },
			guard.Members(member.GetNamespace(), member.GetLabels()[clusterv1.ClusterNameLabel]))
	})
}

func (r reconciler) reconcile(ctx context.Context, p *pass) error {
	c := p.Object
	edited := c.Status.ObservedGeneration != c.Generation
	c.Status.ObservedGeneration = c.Generation
	if by, ok := c.Annotations[clusterv1.ManagedByAnnotation]; ok {
		return showFailure(c, fault.Permanentf("the annotation %s hands it to %q, and Bulkhead does not implement that; remove the annotation, and name the existing VPC, subnets and groups in the spec",
			clusterv1.ManagedByAnnotation, by))
	}
	if p.Cluster == nil {
		setNotReady(c, "WaitingForCluster", "waiting for a Cluster to refer to it")
		return nil
	}
	if !p.Cluster.DeletionTimestamp.IsZero() {
		return nil // anything built now would only be deleted again
	}
	o, err := r.observer(ctx, p)
	if err != nil {
		return showFailure(c, err)
	}
	if OwnerOf(c).ID == "" {
		guard.SetAnnotation(c, contract.OwnerAnnotation, strings.ToLower(rand.Text()))
		if err := p.SaveSpec(ctx); err != nil {
			return err
		}
	}
	if edited {
		// EC2 learns of a new profile late, so it is made well before the first launch. What fails here is tried again at rest.
		_, _ = keepAccess(ctx, p, o, func() (accessDesign, error) { return o.designAccess(ctx, false) })
	}
	return showFailure(c, r.converge(ctx, p, o))
}

func (r reconciler) observer(ctx context.Context, p *pass) (observer, error) {
	journal, err := p.Journal()
	if err != nil {
		return observer{}, err
	}
	account, err := identity.Connect(ctx, r.env.Client, r.connector, p.Object)
	return observer{account: account, object: p.Object, cluster: p.Cluster, journal: journal}, err
}

// converge runs plans until one is empty or must wait. Status always comes from the last look, never from a plan's hopes.
func (r reconciler) converge(ctx context.Context, p *pass, o observer) error {
	c := p.Object
	var result plan.Result
	var failure error
	for round := 0; ; round++ {
		design, err := o.design(ctx, aws.Recent)
		if err != nil || len(design.Problems) > 0 {
			return errors.Join(failure, err, refusal(design.Problems))
		}
		describe(c, design)
		if len(design.Plan.Steps) == 0 {
			return r.rest(ctx, p, o, design)
		}
		if failure != nil || len(result.Pending) > 0 || round == rounds {
			setNotReady(c, "Provisioning", waitingFor(result, design.Plan))
			p.Poll()
			return failure
		}
		if setRecord(c, design.Record) {
			if err := p.SaveSpec(ctx); err != nil {
				return err
			}
		}
		result, failure = plan.Execute(ctx, o.account, design.Plan, o.journal)
		setRecord(c, design.RecordAfter(result))
	}
}

// rest ends a pass that found nothing to do.
func (r reconciler) rest(ctx context.Context, p *pass, o observer, design planner.Design) error {
	// Even an empty plan tells the journal what was seen.
	if _, err := plan.Execute(ctx, o.account, design.Plan, o.journal); err != nil {
		return err
	}
	c := p.Object
	setRecord(c, design.Record)
	if err := publishEndpoint(c, p.Cluster); err != nil {
		return err
	}
	if waiting, err := keepAccess(ctx, p, o, func() (accessDesign, error) { return o.designAccess(ctx, true) }); err != nil || waiting != "" {
		setNotReady(c, "Provisioning", waiting)
		p.Poll()
		return err
	}
	c.Status.Ready = true
	guard.SetCondition(c, clusterv1.ReadyCondition, true, clusterv1.ReadyReason, "")
	p.AgainAfter(r.env.Resync)
	if planner.AdmitsPublicMachines(c.Spec) {
		// A scaling group launches instances without a word to the store.
		p.AgainAfter(time.Duration(aws.Recent))
	}
	if design.Record.ExpectsTwins(time.Now().Add(-time.Duration(aws.Recent))) {
		p.AgainAfter(time.Duration(aws.Recent))
	}
	return nil
}

func refusal(problems []planner.Remark) error {
	var errs []error
	for _, problem := range problems {
		errs = append(errs, fault.Permanentf("%s: %s", problem.Field, problem.Message))
	}
	return errors.Join(errs...)
}

func (r reconciler) finalize(ctx context.Context, p *pass) (bool, error) {
	c := p.Object
	// Machines need the region and the identity to clean up after themselves.
	for _, kind := range []client.Object{&awsv1.AWSMachine{}, &awsv1.AWSMachinePool{}} {
		members, err := guard.List(ctx, r.env.Client, r.env.Client.Scheme(), kind, guard.Members(c.Namespace, OwnerOf(c).Name))
		if err != nil {
			return false, err
		}
		if len(members) > 0 && c.Labels[clusterv1.ClusterNameLabel] != "" {
			setNotReady(c, "WaitingForMachines", fmt.Sprintf("waiting for %s/%s and any others of the cluster to be deleted", reflect.TypeOf(kind).Elem().Name(), members[0].GetName()))
			return false, nil
		}
	}
	if OwnerOf(c).ID == "" {
		return true, nil
	}
	o, err := r.observer(ctx, p)
	if err != nil {
		return false, showFailure(c, err)
	}
	age := aws.Fresh
	if ready := meta.FindStatusCondition(c.Status.Conditions, clusterv1.ReadyCondition); ready == nil || ready.Reason != clusterv1.DeletingReason {
		age = aws.Now // the cloud controller may have made something just before its machine went
	}
	setNotReady(c, clusterv1.DeletingReason, "deleting")
	// The record goes before the balancer, so that it never leads to a name that is not ours.
	if waiting, err := keepAccess(ctx, p, o, func() (accessDesign, error) { return o.designAccessTeardown(ctx) }); err != nil || waiting != "" {
		setNotReady(c, clusterv1.DeletingReason, waiting)
		return false, err
	}
	for range rounds {
		s, err := o.observe(ctx, age)
		if err != nil {
			return false, err
		}
		teardown := planner.Teardown(s)
		if len(teardown.Steps) == 0 {
			return true, nil
		}
		result, err := plan.Execute(ctx, o.account, teardown, o.journal)
		if err != nil || len(result.Pending) > 0 {
			setNotReady(c, clusterv1.DeletingReason, waitingFor(result, teardown))
			return false, err
		}
		age = aws.Fresh
	}
	return false, nil
}
