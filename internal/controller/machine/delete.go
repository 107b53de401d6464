package machine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// departure is one pass over a machine that is being deleted.
type departure struct {
	*reconciler
	pass    *machinePass
	machine *clusterv1.Machine
	// progress has the time at which each step began, which also shows that those before it have ended.
	progress       *clusterv1.MachineDeletionStatus
	infrastructure contract.InfrastructureMachine
}

func (r *reconciler) finalize(ctx context.Context, pass *machinePass) (bool, error) {
	machine := pass.Object
	// A reference that the machine could never use has nothing behind it to delete.
	infrastructure, err := part[contract.InfrastructureMachine](ctx, r, machine, machine.Spec.InfrastructureRef)
	if fault.Ignore(err, fault.Permanent) != nil {
		return false, err
	}
	observeInfrastructure(machine, infrastructure)
	machine.Status.Deletion = cmp.Or(machine.Status.Deletion, &clusterv1.MachineDeletionStatus{})
	d := &departure{reconciler: r, pass: pass, machine: machine, infrastructure: infrastructure}
	defer func() {
		summarize(machine, "it is being deleted", time.Now())
		// Steps that wait on the workload cluster ask for sooner passes. The others are watched.
		pass.AgainAfter(r.env.Resync)
	}()
	for _, step := range []struct {
		reason string
		run    func(context.Context) (waitingFor string, err error)
	}{
		{clusterv1.MachineDeletingWaitingForPreDrainHookReason, d.awaitPreDrainHooks},
		{clusterv1.MachineDeletingDrainingNodeReason, d.drain},
		{clusterv1.MachineDeletingWaitingForVolumeDetachReason, d.awaitVolumes},
		{clusterv1.MachineDeletingWaitingForPreTerminateHookReason, d.awaitPreTerminateHooks},
		{clusterv1.MachineDeletingWaitingForInfrastructureDeletionReason, d.deleteInfrastructure},
		{clusterv1.MachineDeletingWaitingForBootstrapDeletionReason, d.deleteBootstrap},
		{clusterv1.MachineDeletingDeletingNodeReason, d.deleteNode},
	} {
		d.progress = machine.Status.Deletion
		waitingFor, err := step.run(ctx)
		if err != nil || waitingFor != "" {
			guard.SetCondition(machine, clusterv1.DeletingCondition, true, step.reason, waitingFor)
			return false, err
		}
	}
	guard.SetCondition(machine, clusterv1.DeletingCondition, true, clusterv1.DeletionCompletedReason, "")
	return true, nil
}

func begin(step *metav1.Time) {
	if step.IsZero() {
		*step = metav1.Now().Rfc3339Copy()
	}
}

func (d *departure) hooks(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.machine.Annotations)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

func describeHooks(hooks []string) string {
	if len(hooks) == 0 {
		return ""
	}
	return "waiting for the removal of the annotation " + strings.Join(hooks, " and ")
}

func (d *departure) awaitPreDrainHooks(context.Context) (string, error) {
	begin(&d.progress.WaitForPreDrainHookStartTime)
	if !d.progress.NodeDrainStartTime.IsZero() {
		return "", nil
	}
	return describeHooks(d.hooks(clusterv1.PreDrainDeleteHookAnnotationPrefix)), nil
}

func (d *departure) awaitPreTerminateHooks(ctx context.Context) (string, error) {
	begin(&d.progress.WaitForPreTerminateHookStartTime)
	hooks := d.hooks(clusterv1.PreTerminateDeleteHookAnnotationPrefix)
	i := slices.Index(hooks, controlplanev1.PreTerminateHookCleanupAnnotation)
	if i < 0 {
		return describeHooks(hooks), nil
	}
	// A control plane that is gone will never lift its hook.
	owner := ptr.Deref(metav1.GetControllerOf(d.machine), metav1.OwnerReference{})
	if owner.Name != "" {
		err := d.env.Client.Get(ctx, client.ObjectKey{Namespace: d.machine.Namespace, Name: owner.Name}, &controlplanev1.KubeadmControlPlane{})
		if !apierrors.IsNotFound(err) {
			return describeHooks(hooks), err
		}
	}
	return describeHooks(slices.Delete(hooks, i, i+1)), nil
}

func (d *departure) deleteInfrastructure(ctx context.Context) (string, error) {
	if d.infrastructure == nil {
		return "", nil
	}
	waitingFor := "waiting for " + nameOf(d.machine.Spec.InfrastructureRef) + " to be deleted"
	if !d.infrastructure.GetDeletionTimestamp().IsZero() {
		if trouble := guard.Trouble(d.infrastructure); trouble != nil {
			waitingFor += ": " + trouble.Message
		}
		return waitingFor, nil
	}
	return waitingFor, client.IgnoreNotFound(d.env.Client.Delete(ctx, d.infrastructure))
}

func (d *departure) deleteBootstrap(ctx context.Context) (string, error) {
	source := d.machine.Spec.Bootstrap
	config, err := part[*bootstrapv1.KubeadmConfig](ctx, d.reconciler, d.machine, source.ConfigRef)
	if err != nil || !source.ConfigRef.IsDefined() {
		return "", fault.Ignore(err, fault.Permanent)
	}
	if config != nil {
		if config.DeletionTimestamp.IsZero() {
			err = client.IgnoreNotFound(d.env.Client.Delete(ctx, config))
		}
		return "waiting for " + nameOf(source.ConfigRef) + " to be deleted", err
	}
	data := &corev1.Secret{}
	if err := d.env.Client.Get(ctx, client.ObjectKey{Namespace: d.machine.Namespace, Name: source.ConfigRef.Name}, data); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	if !census.ControlledBy(data, source.ConfigRef.Kind, source.ConfigRef.Name) {
		return "", nil
	}
	if err := client.IgnoreNotFound(d.env.Client.Delete(ctx, data)); err != nil {
		return "", fmt.Errorf("delete Secret/%s: %w", data.Name, err)
	}
	return "", nil
}
