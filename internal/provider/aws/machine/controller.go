// Package machine runs one EC2 instance for each AWSMachine, and never a second.
package machine

import (
	"context"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/provider/aws/identity"
)

var _ contract.InfrastructureMachine = &awsv1.AWSMachine{}

type pass = guard.Pass[*awsv1.AWSMachine]

type reconciler struct {
	env       guard.Env
	connector *aws.Connector
}

// New returns the controllers of AWSMachines and their templates.
func New(env guard.Env, connector *aws.Connector) []guard.Controller {
	r := reconciler{env: env, connector: connector}
	machines := guard.Wrap(env, &awsv1.AWSMachine{}, guard.Reconciler[*awsv1.AWSMachine]{
		Name:         "awsmachine",
		Finalizer:    awsv1.MachineFinalizer,
		Reconcile:    r.reconcile,
		Finalize:     r.finalize,
		IgnoreStatus: true,
		Watches: append(identity.Watches(func(ctx context.Context) []types.NamespacedName { return r.inTrouble(ctx) }),
			guard.On(&clusterv1.Machine{}, infrastructureOf).If(machineMatters),
			guard.On(&awsv1.AWSCluster{}, r.membersOf).If(clusterMatters),
			guard.Watch{Kind: &corev1.Secret{}, Affected: r.mendedBySecret}.If(guard.DataChanged),
		),
	})
	return []guard.Controller{machines, newCapacity(env, connector)}
}

func infrastructureOf(_ context.Context, machine *clusterv1.Machine) []types.NamespacedName {
	if ref := machine.Spec.InfrastructureRef; ref.Kind == "AWSMachine" {
		return []types.NamespacedName{{Namespace: machine.Namespace, Name: ref.Name}}
	}
	return nil
}

// machineMatters includes the Node's health, which is the first sign of an instance that has vanished.
func machineMatters(before, after client.Object) bool {
	was, _ := before.(*clusterv1.Machine)
	is, _ := after.(*clusterv1.Machine)
	return guard.Edited(before, after) || was.Status.NodeRef != is.Status.NodeRef || nodeReady(was).Status != nodeReady(is).Status
}

func (r reconciler) membersOf(ctx context.Context, cluster *awsv1.AWSCluster) []types.NamespacedName {
	name := cluster.Labels[clusterv1.ClusterNameLabel]
	if name == "" {
		return nil
	}
	return guard.Keys(ctx, r.env.Client, &awsv1.AWSMachine{}, nil, guard.Members(cluster.Namespace, name))
}

func clusterMatters(before, after client.Object) bool {
	was, _ := before.(*awsv1.AWSCluster)
	is, _ := after.(*awsv1.AWSCluster)
	return was.Status.Ready != is.Status.Ready ||
		(is.Status.Ready && (was.Generation != is.Generation || !reflect.DeepEqual(was.Status.Network, is.Status.Network)))
}

// mendedBySecret reacts only to edits. Every new machine brings a new Secret, and a missing one is retried soon anyway.
func (r reconciler) mendedBySecret(ctx context.Context, before, after client.Object) []types.NamespacedName {
	if before == nil || after == nil {
		return nil
	}
	return r.inTrouble(ctx, client.InNamespace(after.GetNamespace()))
}

func (r reconciler) inTrouble(ctx context.Context, options ...client.ListOption) []types.NamespacedName {
	return guard.Keys(ctx, r.env.Client, &awsv1.AWSMachine{}, func(m *awsv1.AWSMachine) bool { return guard.Trouble(m) != nil }, options...)
}
