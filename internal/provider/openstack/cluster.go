package openstack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const clusterFinalizer = "openstackcluster.infrastructure.cluster.x-k8s.io"

type clusterPass = guard.Pass[*infrav1.OpenStackCluster]

func (r reconciler) clusters() guard.Controller {
	kind := &infrav1.OpenStackCluster{}
	ofCluster := func(ctx context.Context, obj client.Object) []types.NamespacedName {
		return guard.Keys(ctx, r.env.Client, kind, nil, guard.Members(obj.GetNamespace(), obj.GetLabels()[clusterv1.ClusterNameLabel]))
	}
	ofControlPlane := func(ctx context.Context, obj client.Object) []types.NamespacedName {
		if machine, ok := obj.(*infrav1.OpenStackMachine); !inControlPlane(obj) && (!ok || !inControlPlane(r.ownerOrEmpty(ctx, machine))) {
			return nil
		}
		return ofCluster(ctx, obj)
	}
	return guard.Wrap(r.env, kind, guard.Reconciler[*infrav1.OpenStackCluster]{
		Name: "openstackcluster", Finalizer: clusterFinalizer, IgnoreStatus: true,
		Reconcile: r.reconcileCluster, Finalize: r.finalizeCluster,
		Watches: []guard.Watch{
			guard.On[client.Object](&clusterv1.Machine{}, ofControlPlane).If(guard.Edited),
			guard.On[client.Object](&infrav1.OpenStackMachine{}, ofControlPlane).If(func(before, after client.Object) bool {
				was, _ := before.(*infrav1.OpenStackMachine)
				is, _ := after.(*infrav1.OpenStackMachine)
				return was.Spec.ProviderID != is.Spec.ProviderID || was.Lost() != is.Lost() || !slices.Equal(was.Status.Addresses, is.Status.Addresses)
			}),
			guard.On(&corev1.Secret{}, func(ctx context.Context, secret *corev1.Secret) []types.NamespacedName {
				uses := func(infra *infrav1.OpenStackCluster) bool { return infra.Spec.IdentityRef.Name == secret.Name }
				return guard.Keys(ctx, r.env.Client, kind, uses, client.InNamespace(secret.Namespace))
			}).If(guard.DataChanged),
		},
	})
}

func (r reconciler) reconcileCluster(ctx context.Context, pass *clusterPass) error {
	switch {
	case pass.Cluster == nil || pass.Cluster.Spec.InfrastructureRef.Name != pass.Object.Name:
		setWaiting(pass.Object, "waiting for a Cluster to name it in spec.infrastructureRef")
		return nil
	case !pass.Cluster.DeletionTimestamp.IsZero():
		return nil
	}
	busy, err := r.convergeCluster(ctx, pass)
	var carryOn time.Duration
	if busy {
		carryOn = busyStallPause
	} else if pass.Object.Provisioned() {
		// A broken bastion must not keep a new control-plane machine out of the load balancer.
		carryOn = idleStallPause
	}
	return conclude(pass, err, carryOn)
}

func (r reconciler) convergeCluster(ctx context.Context, pass *clusterPass) (busy bool, err error) {
	infra := pass.Object
	if err := check(infra); err != nil {
		return false, err
	}
	account, err := connect(ctx, r.connector, r.env.Client, infra, infra.Spec.IdentityRef)
	if err != nil {
		return false, err
	}
	if err := r.holdSecret(ctx, infra, infra.Spec.IdentityRef.Name); err != nil {
		return false, err
	}
	if infra.Annotations[contract.OwnerAnnotation] == "" {
		guard.SetAnnotation(infra, contract.OwnerAnnotation, strings.ToLower(rand.Text()))
	}
	backends, err := r.backends(ctx, pass.Cluster, infra)
	if err != nil {
		return false, err
	}
	c, err := decide(r.env, account, infra, func(account *cloud.Account) (*clusterPlanner, error) {
		return surveyCluster(ctx, account, infra, pass.Cluster.Name, backends)
	})
	if err != nil {
		return false, err
	}
	c.status.Conditions, c.status.Initialization = infra.Status.Conditions, infra.Status.Initialization
	infra.Status = c.status
	trackLaunch(infra, c.planner, c.bastion, hasBastion(&infra.Spec))
	if endpoint := &infra.Spec.ControlPlaneEndpoint; c.host != "" || endpoint.Host != "" {
		endpoint.Host, endpoint.Port = cmp.Or(endpoint.Host, c.host), apiPort(&infra.Spec)
	}
	if c.idle() {
		infra.Status.Initialization.Provisioned = true
	}
	return carryOut(ctx, r.env, pass, account, c.planner)
}

// surveyCluster reads the cloud and plans a cluster. Problems with what it all rests on are its error.
func surveyCluster(ctx context.Context, account *cloud.Account, infra *infrav1.OpenStackCluster, cluster string, backends []backend) (*clusterPlanner, error) {
	spec := &infra.Spec
	seen := newObserver(account, infra, clusterMark(infra))
	seen.readNetworks(ctx)
	seen.readPorts(ctx)
	if spec.Router != nil {
		seen.readGuestPorts(ctx)
	}
	if hasBalancer(spec) && account.Has(cloud.Octavia) {
		seen.readBalancers(ctx)
		seen.readListeners(ctx)
	}
	if hasBastion(spec) || infra.Status.Bastion.ID != "" || seen.records(serverKey) {
		seen.readServers(ctx)
	}
	if (seen.records(volumeKey) || (hasBastion(spec) && usesVolumes(spec.Bastion.Spec))) && account.Has(cloud.Cinder) {
		seen.readVolumes(ctx)
	}
	r := &resolver{account: account, err: seen.err}
	around := r.surroundings(ctx, infra, seen)
	if r.err == nil && hasBastion(spec) {
		path := specPath.Child("bastion")
		var launch *placement
		if len(held(seen.holder, plan.Key(bastionKeys(spec.Bastion))+serverKey, seen.servers)) == 0 {
			launch = &placement{spec.Bastion.AvailabilityZone, path.Child("availabilityZone")}
		}
		around.bastion, r.err = resolveServer(ctx, account, path.Child("spec"), spec.Bastion.Spec, launch)
	}
	if r.err != nil {
		return nil, r.err
	} else if r.blocked {
		return nil, errors.Join(append(r.problems, around.bastion.problems...)...)
	}
	c := &clusterPlanner{planner: newPlanner(infra, seen), spec: spec, names: namesOf(infra.Namespace, cluster), around: around, backends: backends}
	c.planCluster(relaunchAt(time.Now(), infra))
	return c, nil
}

// backends lists the control-plane machines that run, oldest first. Those that are
// leaving count only if no other does, since the last of them still has to be drained.
func (r reconciler) backends(ctx context.Context, cluster *clusterv1.Cluster, infra *infrav1.OpenStackCluster) ([]backend, error) {
	machines, err := guard.List(ctx, r.env.Client, r.env.Client.Scheme(), &clusterv1.Machine{}, guard.Members(cluster.Namespace, cluster.Name), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	machines = where(machines, func(machine *clusterv1.Machine) bool { return inControlPlane(machine) })
	slices.SortStableFunc(machines, func(a, b *clusterv1.Machine) int { return guard.CreatedAt(a).Compare(guard.CreatedAt(b)) })
	var staying, leaving []backend
	for _, machine := range machines {
		server := &infrav1.OpenStackMachine{}
		if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: machine.Spec.InfrastructureRef.Name}, server); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		switch running := backendOf(infra, server); {
		case running.address == "":
		case machine.DeletionTimestamp.IsZero():
			staying = append(staying, running)
		default:
			leaving = append(leaving, running)
		}
	}
	if len(staying) == 0 {
		return leaving, nil
	}
	return staying, nil
}

// backendOf gives a machine's address on the cluster's network, or else its first. It has none unless it has run.
func backendOf(infra *infrav1.OpenStackCluster, machine *infrav1.OpenStackMachine) backend {
	running := backend{name: machine.Name}
	addresses := where(machine.Status.Addresses, func(a clusterv1.MachineAddress) bool { return a.Type == clusterv1.MachineInternalIP })
	if machine.Spec.ProviderID == "" || machine.Lost() != "" || len(addresses) == 0 || len(machine.Status.Resources.Ports) == 0 {
		return running
	}
	home, _ := first(addresses, func(a clusterv1.MachineAddress) bool {
		return slices.ContainsFunc(infra.Status.Network.Subnets, func(subnet infrav1.SubnetStatus) bool { return within(subnet.CIDR, a.Address) })
	})
	running.address, running.portID = cmp.Or(home.Address, addresses[0].Address), machine.Status.Resources.Ports[0].ID
	return running
}

func inControlPlane(obj client.Object) bool {
	_, labelled := obj.GetLabels()[clusterv1.MachineControlPlaneLabel]
	return labelled
}

func (r reconciler) finalizeCluster(ctx context.Context, pass *clusterPass) (bool, error) {
	infra := pass.Object
	if !mayHaveResources(infra) {
		return letGo(ctx, r, pass)
	}
	machines, err := guard.List(ctx, r.env.Client, r.env.Client.Scheme(), &infrav1.OpenStackMachine{}, guard.Members(infra.Namespace, infra.Labels[clusterv1.ClusterNameLabel]))
	if err != nil {
		return false, err
	}
	if machine, found := first(machines, func(m *infrav1.OpenStackMachine) bool { return mayHaveResources(m) }); found {
		guard.SetCondition(infra, clusterv1.ReadyCondition, false, clusterv1.DeletingReason, "waiting for its machines to be deleted, such as OpenStackMachine "+machine.Name)
		return false, nil
	}
	account, err := connect(ctx, r.connector, r.env.Client, infra, infra.Spec.IdentityRef)
	if err != nil {
		return false, err
	}
	p, err := surveyClusterRemoval(ctx, account.Sharing(r.env.Poll/2), infra)
	if err != nil {
		return false, err
	}
	if done, err := tearDown(ctx, pass, account, p); !done {
		return false, err
	}
	return letGo(ctx, r, pass)
}

func surveyClusterRemoval(ctx context.Context, account *cloud.Account, infra *infrav1.OpenStackCluster) (*planner, error) {
	seen := newObserver(account, infra, clusterMark(infra))
	seen.optionally(seen.records(balancerKey) || infra.Status.APIServerManagedLoadBalancer.ID != "", func() { seen.readBalancers(ctx) })
	seen.optionally(seen.records(volumeKey), func() { seen.readVolumes(ctx) })
	seen.readServers(ctx)
	seen.readNetworks(ctx)
	seen.readPorts(ctx)
	seen.readGuestPorts(ctx)
	if seen.err != nil {
		return nil, seen.err
	}
	p := newPlanner(infra, seen)
	p.removeAll()
	return p, nil
}
