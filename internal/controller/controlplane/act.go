package controlplane

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/controller/controlplane/planner"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

func (r reconciler) take(ctx context.Context, p *pass, v *view, step planner.Step) error {
	err := r.carryOut(ctx, p, v, step)
	if workload.IsUnreachable(err) {
		return nil // the next pass observes it
	}
	return err
}

func (r reconciler) carryOut(ctx context.Context, p *pass, v *view, step planner.Step) error {
	switch {
	case step.Troubled:
		// An error would back off, and the repair should start as soon as it can.
		p.Inherit("", metav1.Condition{Type: guard.Retrying, Reason: "CannotRepair", Message: step.Why})
		return nil
	case step.Verb == planner.Wait:
		return nil
	case step.Verb == planner.Stall:
		return fault.Permanentf("%s", step.Why)
	case v.obstacle != nil && (step.Verb == planner.Create || step.Verb == planner.Retire || step.Verb == planner.Rest):
		return nil
	case step.Verb == planner.Rest:
		v.endRepair()
		return v.updateAddons(ctx)
	}
	if current, err := r.isCurrent(ctx, v); !current {
		return err
	}
	log.FromContext(ctx).Info("Changing the control plane", "step", step.Why)
	switch step.Verb {
	case planner.Create:
		return r.create(ctx, v, step)
	case planner.Retire:
		return r.retire(ctx, p, v, v.machine(step.Machine))
	case planner.MoveLeader:
		leader := slices.IndexFunc(v.members, func(m workload.EtcdMember) bool { return m.Leader })
		return v.remote.Etcd().MoveLeader(ctx, v.members[leader], v.member(step.Member))
	case planner.RemoveMember:
		return r.removeMember(ctx, v, step.Member)
	default:
		return r.editMachine(ctx, v.machine(step.Machine).Machine, removeHook)
	}
}

// removeMember first notes that a voter's machine has joined. A young machine without a member would otherwise be waited for.
func (r reconciler) removeMember(ctx context.Context, v *view, id uint64) error {
	for _, member := range v.etcd.Members {
		if m := v.machine(member.Machine); member.ID == id && m != nil && !member.Learner && member.Healthy {
			if err := r.editMachine(ctx, m.Machine, func(m *clusterv1.Machine) { guard.SetAnnotation(m, joinedAnnotation, "true") }); err != nil {
				return err
			}
		}
	}
	return v.remote.Etcd().RemoveMember(ctx, id)
}

// isCurrent checks the machines against the store itself. Asking the
// cluster takes time, and a step decided on an old list could be a second one.
func (r reconciler) isCurrent(ctx context.Context, v *view) (bool, error) {
	stored, _, err := listMachines(ctx, r.env.Live, r.catalog.Scheme, v.object, v.cluster.Name)
	return err == nil && slices.EqualFunc(stored, v.machines, func(a *clusterv1.Machine, b *machine) bool {
		return a.UID == b.UID && a.DeletionTimestamp.IsZero() == b.DeletionTimestamp.IsZero()
	}), err
}

func (r reconciler) create(ctx context.Context, v *view, step planner.Step) error {
	if v.initialized {
		if err := v.prepareForJoin(ctx); err != nil {
			return err
		}
	}
	repair := v.repairOwed(step.Machine)
	created, err := v.blueprint.Create(ctx, r.env, func(m *clusterv1.Machine) {
		m.Spec.FailureDomain = step.Zone
		setHook(m)
		repair.markOn(m)
	})
	if created != nil {
		v.machines = append(v.machines, &machine{Machine: created})
		v.endRepair()
	}
	return err
}

func (r reconciler) retire(ctx context.Context, p *pass, v *view, m *machine) error {
	if m.broken() {
		v.beginRepair(m)
		if err := p.Save(ctx); err != nil {
			return err
		}
	}
	if err := r.env.Client.Delete(ctx, m.Machine, client.Preconditions{UID: &m.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete Machine %s: %w", m.Name, err)
	}
	return nil
}

func (r reconciler) editMachine(ctx context.Context, m *clusterv1.Machine, change func(*clusterv1.Machine)) error {
	if err := guard.Edit(ctx, r.env, m, change); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("update Machine %s: %w", m.Name, err)
	}
	return nil
}
