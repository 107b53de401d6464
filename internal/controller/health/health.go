// Package health runs MachineHealthChecks. It only marks machines: their owners replace them.
package health

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	// finalizer lets a check withdraw its verdicts before it goes.
	finalizer = "bulkhead.dev/health-check"
	// interval is how often Nodes are read.
	interval = 30 * time.Second

	allowedCondition = clusterv1.MachineHealthCheckRemediationAllowedCondition
)

type checkPass = guard.Pass[*clusterv1.MachineHealthCheck]

type reconciler struct {
	env       guard.Env
	workloads *workload.Clusters
	started   time.Time
}

// New returns the MachineHealthCheck controller.
func New(env guard.Env, workloads *workload.Clusters) guard.Controller {
	r, empty := &reconciler{env: env, workloads: workloads, started: time.Now()}, &clusterv1.MachineHealthCheck{}
	return guard.Wrap(env, empty, guard.Reconciler[*clusterv1.MachineHealthCheck]{
		Name: "health", Finalizer: finalizer, IgnoreStatus: true, Reconcile: r.reconcile, Finalize: r.finalize,
		Watches: []guard.Watch{guard.On(&clusterv1.Machine{}, func(ctx context.Context, machine *clusterv1.Machine) []types.NamespacedName {
			return guard.Keys(ctx, env.Client, empty, nil, guard.Members(machine.Namespace, machine.Spec.ClusterName))
		})},
	})
}

func (r *reconciler) machinesOf(ctx context.Context, check *clusterv1.MachineHealthCheck) ([]*clusterv1.Machine, error) {
	return guard.List(ctx, r.env.Client, r.env.Client.Scheme(), &clusterv1.Machine{}, guard.Members(check.Namespace, check.Spec.ClusterName))
}

func (r *reconciler) reconcile(ctx context.Context, pass *checkPass) error {
	check := pass.Object
	check.Status.ObservedGeneration = check.Generation
	if waiting := census.Join(pass, check.Spec.ClusterName); waiting != "" {
		guard.SetCondition(check, allowedCondition, false, clusterv1.ObjectDoesNotExistReason, waiting)
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(&check.Spec.Selector)
	if err != nil {
		return fault.Invalid(field.NewPath("spec", "selector"), "%w; correct it", err)
	}
	machines, err := r.machinesOf(ctx, check)
	if err != nil {
		return err
	}
	isTarget := func(machine *clusterv1.Machine) bool {
		// A machine that leaves for its health still counts against the limit.
		return selector.Matches(labels.Set(machine.Labels)) && (census.IsLive(machine) || census.IsCondemned(machine))
	}
	targets := census.Where(machines, isTarget)
	check.Status.ExpectedMachines, check.Status.Targets = new(int32(len(targets))), nil
	for _, machine := range targets {
		check.Status.Targets = append(check.Status.Targets, machine.Name)
	}
	if err := r.withdraw(ctx, check, slices.DeleteFunc(machines, isTarget)); err != nil {
		return err
	}
	e, ok, err := r.gather(ctx, pass)
	if err != nil || !ok {
		check.Status.RemediationsAllowed = new(int32(0))
		return err
	}
	if e.nodes != nil && !isInitialized(pass.Cluster) {
		targets = census.Where(targets, census.IsControlPlane) // Workers have nothing to join yet.
	}
	return r.judgeAll(ctx, pass, targets, e)
}

// gather reads the cluster's Nodes. If it cannot, nothing is known of any machine's health, and it says so on the check.
func (r *reconciler) gather(ctx context.Context, pass *checkPass) (e evidence, ok bool, err error) {
	cluster := pass.Cluster
	if !cluster.Spec.ControlPlaneRef.IsDefined() {
		return evidence{now: time.Now()}, true, nil
	}
	pass.AgainAfter(interval)
	var nodes []corev1.Node
	connection, err := r.workloads.For(ctx, cluster)
	if err == nil {
		nodes, err = connection.Nodes(ctx)
	}
	since := census.Condition(cluster, clusterv1.ClusterRemoteConnectionProbeCondition)
	switch {
	case workload.IsUnreachable(err) && !isInitialized(cluster):
		// This is no outage: the API server is silent because the first machine has not come up.
		since = census.Condition(cluster, clusterv1.InfrastructureReadyCondition)
	case workload.IsUnreachable(err):
		guard.SetCondition(pass.Object, allowedCondition, false, clusterv1.ConnectionDownReason, "the cluster's API server cannot be reached, so no machine is judged")
		return e, false, nil
	case err != nil:
		return e, false, fmt.Errorf("read the cluster's Nodes: %w", err)
	}
	now := time.Now()
	e = evidence{nodes: map[string]*corev1.Node{}, joinableSince: now, runningSince: r.started, now: now}
	if since.Status == metav1.ConditionTrue {
		e.joinableSince = since.LastTransitionTime.Time
	}
	for i := range nodes {
		if id := nodes[i].Spec.ProviderID; id != "" {
			e.nodes[id] = &nodes[i]
		}
	}
	return e, true, nil
}

func isInitialized(cluster *clusterv1.Cluster) bool {
	return ptr.Deref(cluster.Status.Initialization.ControlPlaneInitialized, false)
}

func (r *reconciler) judgeAll(ctx context.Context, pass *checkPass, targets []*clusterv1.Machine, e evidence) error {
	check := pass.Object
	fewest, most, err := allowedRange(check.Spec.Remediation.TriggerIf, len(targets))
	if err != nil {
		return err
	}
	verdicts, ailing := make([]verdict, len(targets)), 0
	for i, machine := range targets {
		if verdicts[i] = judge(check.Spec.Checks, machine, e); !verdicts[i].due.IsZero() {
			pass.AgainAfter(verdicts[i].due.Sub(e.now))
		}
		if !verdicts[i].isHealthy() || census.IsLeaving(machine) {
			ailing++
		}
	}
	allowed := ailing >= fewest && ailing <= most
	check.Status.CurrentHealthy, check.Status.RemediationsAllowed = new(int32(len(targets)-ailing)), new(int32(0))
	if allowed || ailing == 0 {
		check.Status.RemediationsAllowed = new(int32(most - ailing))
		guard.SetCondition(check, allowedCondition, true, clusterv1.MachineHealthCheckRemediationAllowedReason, "")
	} else {
		guard.SetCondition(check, allowedCondition, false, clusterv1.MachineHealthCheckTooManyUnhealthyReason, fmt.Sprintf(
			"%d of %d machines are not healthy, and spec.remediation.triggerIf allows replacements only from %d to %d", ailing, len(targets), fewest, most))
	}
	var errs []error
	for i, machine := range targets {
		errs = append(errs, r.edit(ctx, machine, func(machine *clusterv1.Machine) { record(check, machine, verdicts[i], allowed) }))
	}
	return errors.Join(errs...)
}

// signature starts the message of each verdict, so that checks that share a machine do not undo each other's.
func signature(check *clusterv1.MachineHealthCheck) string {
	return "MachineHealthCheck/" + check.Name + ": "
}

func hasFailed(machine *clusterv1.Machine, signature string) bool {
	condition := census.Condition(machine, clusterv1.MachineHealthCheckSucceededCondition)
	return condition.Status == metav1.ConditionFalse && strings.HasPrefix(condition.Message, signature)
}

func record(check *clusterv1.MachineHealthCheck, machine *clusterv1.Machine, v verdict, allowed bool) {
	const succeeded, remediated = clusterv1.MachineHealthCheckSucceededCondition, clusterv1.MachineOwnerRemediatedCondition
	condemns := v.isUnhealthy() && allowed && metav1.GetControllerOf(machine) != nil && !census.Annotated(machine, clusterv1.MachineSkipRemediationAnnotation)
	if hasFailed(machine, "MachineHealthCheck/") && !hasFailed(machine, signature(check)) && (!condemns || census.IsCondemned(machine)) {
		return
	}
	switch {
	case v.isUnhealthy():
		guard.SetCondition(machine, succeeded, false, v.reason, signature(check)+v.message)
	case v.isHealthy():
		guard.SetCondition(machine, succeeded, true, clusterv1.MachineHealthCheckSucceededReason, "")
	case hasFailed(machine, signature(check)):
		guard.RemoveCondition(machine, succeeded)
	}
	if !condemns {
		guard.RemoveCondition(machine, remediated)
	} else if !census.IsCondemned(machine) {
		guard.SetCondition(machine, remediated, false, clusterv1.MachineOwnerRemediatedWaitingForRemediationReason, "waiting to be replaced")
	}
}

func (r *reconciler) edit(ctx context.Context, machine *clusterv1.Machine, change func(*clusterv1.Machine)) error {
	if census.IsLeaving(machine) || census.Annotated(machine, clusterv1.PausedAnnotation) {
		return nil
	}
	return client.IgnoreNotFound(guard.Edit(ctx, r.env, machine, change))
}

// withdraw takes back the check's verdicts on machines that it no longer watches.
func (r *reconciler) withdraw(ctx context.Context, check *clusterv1.MachineHealthCheck, machines []*clusterv1.Machine) error {
	var errs []error
	for _, machine := range machines {
		if hasFailed(machine, signature(check)) && census.IsLive(machine) {
			errs = append(errs, client.IgnoreNotFound(guard.Edit(ctx, r.env, machine, func(machine *clusterv1.Machine) {
				guard.RemoveCondition(machine, clusterv1.MachineHealthCheckSucceededCondition)
				guard.RemoveCondition(machine, clusterv1.MachineOwnerRemediatedCondition)
			})))
		}
	}
	return errors.Join(errs...)
}

func (r *reconciler) finalize(ctx context.Context, pass *checkPass) (bool, error) {
	machines, err := r.machinesOf(ctx, pass.Object)
	if err != nil {
		return false, err
	}
	return true, r.withdraw(ctx, pass.Object, machines)
}
