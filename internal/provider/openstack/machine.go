package openstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const machineFinalizer = "openstackmachine.infrastructure.cluster.x-k8s.io"

type machinePass = guard.Pass[*infrav1.OpenStackMachine]

func (r reconciler) machines() guard.Controller {
	kind := &infrav1.OpenStackMachine{}
	return guard.Wrap(r.env, kind, guard.Reconciler[*infrav1.OpenStackMachine]{
		Name: "openstackmachine", Finalizer: machineFinalizer, IgnoreStatus: true,
		Reconcile: r.reconcileMachine, Finalize: r.finalizeMachine,
		Watches: []guard.Watch{
			guard.On(&clusterv1.Machine{}, func(_ context.Context, machine *clusterv1.Machine) []types.NamespacedName {
				if machine.Spec.InfrastructureRef.Kind != Kinds().Machine.Kind {
					return nil
				}
				return []types.NamespacedName{{Namespace: machine.Namespace, Name: machine.Spec.InfrastructureRef.Name}}
			}).If(guard.Edited),
			guard.On(&infrav1.OpenStackCluster{}, func(ctx context.Context, infra *infrav1.OpenStackCluster) []types.NamespacedName {
				return guard.Keys(ctx, r.env.Client, kind, nil, guard.Members(infra.Namespace, infra.Labels[clusterv1.ClusterNameLabel]))
			}).If(mattersToMachines),
			guard.On(&corev1.Secret{}, func(ctx context.Context, secret *corev1.Secret) []types.NamespacedName {
				if _, credentials := secret.Data["clouds.yaml"]; !credentials {
					return nil
				}
				troubled := func(machine *infrav1.OpenStackMachine) bool { return guard.Trouble(machine) != nil }
				return guard.Keys(ctx, r.env.Client, kind, troubled, client.InNamespace(secret.Namespace))
			}).If(guard.DataChanged),
		},
	})
}

func mattersToMachines(before, after client.Object) bool {
	was, _ := before.DeepCopyObject().(*infrav1.OpenStackCluster)
	is, _ := after.DeepCopyObject().(*infrav1.OpenStackCluster)
	was.Status.Conditions, is.Status.Conditions = nil, nil
	return guard.Edited(before, after) || !equality.Semantic.DeepEqual(was.Status, is.Status)
}

// ownerOrEmpty returns the Machine that owns an OpenStackMachine, or one with no name.
func (r reconciler) ownerOrEmpty(ctx context.Context, machine *infrav1.OpenStackMachine) *clusterv1.Machine {
	owner := &clusterv1.Machine{}
	ref, owned := first(machine.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == "Machine" })
	if !owned || r.env.Client.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: ref.Name}, owner) != nil {
		return &clusterv1.Machine{}
	}
	return owner
}

// clusterOf returns the OpenStackCluster of a cluster, or nil. It does not need the Cluster, which may be gone.
func (r reconciler) clusterOf(ctx context.Context, namespace, cluster string) (*infrav1.OpenStackCluster, error) {
	all, err := guard.List(ctx, r.env.Client, r.env.Client.Scheme(), &infrav1.OpenStackCluster{}, guard.Members(namespace, cluster))
	infra, _ := first(all, func(infra *infrav1.OpenStackCluster) bool { return mayHaveResources(infra) || infra.Provisioned() })
	return infra, err
}

func (r reconciler) reconcileMachine(ctx context.Context, pass *machinePass) error {
	machine, owner := pass.Object, r.ownerOrEmpty(ctx, pass.Object)
	infra, err := r.clusterOf(ctx, machine.Namespace, machine.Labels[clusterv1.ClusterNameLabel])
	starting := machine.Spec.ProviderID == ""
	switch {
	case err != nil:
		return err
	case machine.Lost() != "":
	case owner.Name == "":
		setWaiting(machine, "waiting for a Machine to own it")
	case infra == nil || !infra.Provisioned():
		setWaiting(machine, "waiting for the cluster's network and API endpoint")
	case starting && owner.Spec.Bootstrap.DataSecretName == nil:
		setWaiting(machine, "waiting for bootstrap data")
	case starting && (!owner.DeletionTimestamp.IsZero() || !infra.DeletionTimestamp.IsZero()):
		setWaiting(machine, "its Machine or its cluster is being deleted")
	default:
		busy, err := r.convergeMachine(ctx, pass, member{infra, owner, machine, specPath})
		if busy {
			return conclude(pass, err, busyStallPause)
		}
		return conclude(pass, err, 0)
	}
	return nil
}

// member is a machine with all that its plan depends on.
type member struct {
	infra   *infrav1.OpenStackCluster
	owner   *clusterv1.Machine
	machine *infrav1.OpenStackMachine
	// path is where the machine's spec was written.
	path *field.Path
}

func (m member) identity() infrav1.IdentityReference {
	return ptr.Deref(m.machine.Spec.IdentityRef, m.infra.Spec.IdentityRef)
}

func (r reconciler) convergeMachine(ctx context.Context, pass *machinePass, m member) (busy bool, err error) {
	machine := m.machine
	if err := check(machine); err != nil && machine.Spec.ProviderID == "" {
		return false, err
	}
	account, err := connect(ctx, r.connector, r.env.Client, machine, m.identity())
	if err != nil {
		return false, err
	}
	if machine.Spec.IdentityRef != nil {
		if err := r.holdSecret(ctx, machine, machine.Spec.IdentityRef.Name); err != nil {
			return false, err
		}
	}
	p, err := decide(r.env, account, machine, func(account *cloud.Account) (*machinePlanner, error) {
		return surveyMachine(ctx, account, m, func() (string, error) { return r.userData(ctx, m.owner) })
	})
	if err != nil {
		return false, err
	}
	if p.missing {
		noteMissing(pass)
		return false, nil
	}
	p.record(m)
	trackLaunch(machine, p.planner, p.view, true)
	if busy, err = carryOut(ctx, r.env, pass, account, p.planner); err != nil || !p.planner.idle() {
		return busy, err
	}
	if state := p.view.server.Status; state != "ACTIVE" {
		guard.SetCondition(machine, clusterv1.ReadyCondition, false, clusterv1.NotReadyReason, "the server is "+state)
	} else if inControlPlane(m.owner) && !slices.Contains(m.infra.Status.APIServerBackends, machine.Name) {
		setWaiting(machine, "waiting for the API endpoint to reach it")
	}
	return false, nil
}

type machinePlanner struct {
	*planner
	view serverView
	// missing says that the server once existed, and was not found.
	missing bool
	// readdressed says that the status has an address which no port shows. The load balancer follows the status.
	readdressed bool
}

func (p *machinePlanner) idle() bool { return !p.missing && !p.readdressed && p.planner.idle() }

// surveyMachine reads the cloud and plans a machine. It asks for user data only if there is a server to launch.
func surveyMachine(ctx context.Context, account *cloud.Account, m member, userData func() (string, error)) (*machinePlanner, error) {
	machine := m.machine
	seen := newObserver(account, machine, machineMark(m.infra, machine.Name))
	seen.readServers(ctx)
	seen.readPorts(ctx)
	exists := len(held(seen.holder, serverKey, seen.servers)) > 0
	// A server that failed to start is the only one that may be launched again.
	retrying := guard.IsTrue(machine, launchFailed)
	want := serverRequest{
		name: machine.Name, zone: m.owner.Spec.FailureDomain, spec: &machine.Spec, clusterTags: m.infra.Spec.Tags,
		launched:    machine.Spec.ProviderID != "" || (!exists && !retrying && seen.recorded[serverKey].ID != ""),
		mayRelaunch: relaunchAt(time.Now(), machine),
	}
	want.site, want.group = siteOf(m)
	var launch *placement
	if !exists && !want.launched {
		launch = &placement{want.zone, field.NewPath("failureDomain")}
	}
	if usesVolumes(want.spec) && account.Has(cloud.Cinder) {
		seen.optionally(launch != nil, func() { seen.readVolumes(ctx) })
	}
	err := seen.err
	if err == nil {
		want.parts, err = resolveServer(ctx, account, m.path, want.spec, launch)
	}
	if err == nil && launch != nil {
		r := &resolver{account: account}
		network, _ := fetch(ctx, r, cloud.Networks, want.site.network.id)
		want.site.insecure = !ptr.Deref(network.PortSecurity, true)
		want.userData, err = userData()
		err = cmp.Or(r.err, err)
	}
	if err != nil {
		return nil, err
	}
	p := &machinePlanner{planner: newPlanner(machine, seen), missing: !exists && want.launched}
	if launch != nil && m.infra.Provisioned() && !homeIsKnown(m.infra) {
		p.await(networkKey, "the cluster's network or security groups are being made again")
	} else if !p.missing {
		p.view = p.planServer(want)
		p.removeTwins()
		p.readdressed = slices.ContainsFunc(machine.Status.Addresses, func(known clusterv1.MachineAddress) bool {
			return known.Type == clusterv1.MachineInternalIP && !slices.Contains(p.view.addresses(), known.Address)
		})
	}
	return p, nil
}

func siteOf(m member) (home site, group handle) {
	status := &m.infra.Status
	home.network.id = status.Network.ID
	for _, subnet := range status.Network.Subnets {
		home.subnets = append(home.subnets, handle{id: subnet.ID})
	}
	if inControlPlane(m.owner) {
		return home, handle{id: status.ControlPlaneSecurityGroup.ID}
	}
	return home, handle{id: status.WorkerSecurityGroup.ID}
}

func homeIsKnown(infra *infrav1.OpenStackCluster) bool {
	status := &infra.Status
	return len(status.Network.Subnets) > 0 &&
		(infra.Spec.ManagedSecurityGroups == nil || (status.ControlPlaneSecurityGroup.ID != "" && status.WorkerSecurityGroup.ID != ""))
}

func (p *machinePlanner) record(m member) {
	machine, server := m.machine, p.view.server
	guard.RemoveCondition(machine, infrav1.InstanceLostCondition)
	status := &machine.Status
	status.InstanceID, status.InstanceState, status.FailureDomain = server.ID, server.Status, server.Zone
	status.Resources = p.view.resources()
	status.Addresses = each(p.view.addresses(), func(address string) clusterv1.MachineAddress {
		return clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: address}
	})
	if server.Status == "ACTIVE" || (server.ID != "" && machine.Spec.ProviderID != "") {
		status.Addresses = append(status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineInternalDNS, Address: machine.Name})
		machine.Spec.ProviderID = "openstack://" + m.identity().Region + "/" + server.ID
		status.Initialization.Provisioned = true
	}
}

// noteMissing gives a server up only after it has stayed away, since one read may miss it.
func noteMissing(pass *machinePass) {
	machine := pass.Object
	server := "its server"
	if machine.Status.InstanceID != "" {
		server = "server " + machine.Status.InstanceID
	}
	status, message := metav1.ConditionUnknown, "Nova does not show "+server
	if since := meta.FindStatusCondition(machine.Status.Conditions, infrav1.InstanceLostCondition); since != nil && time.Since(since.LastTransitionTime.Time) > plan.Patience {
		status, message = metav1.ConditionTrue, server+" was deleted outside Bulkhead"
	} else {
		pass.Poll()
	}
	guard.SetConditionStatus(machine, infrav1.InstanceLostCondition, status, "NotFound", message)
	guard.SetCondition(machine, clusterv1.ReadyCondition, false, infrav1.InstanceLostCondition, message)
}

func (r reconciler) finalizeMachine(ctx context.Context, pass *machinePass) (bool, error) {
	machine := pass.Object
	infra, err := r.clusterOf(ctx, machine.Namespace, machine.Labels[clusterv1.ClusterNameLabel])
	if err != nil {
		return false, err
	}
	// A cluster waits for its machines. If it is gone all the same, its finalizer was removed by hand, and its credentials are unknown.
	if !mayHaveResources(machine) || infra == nil {
		return letGo(ctx, r, pass)
	}
	m := member{infra: infra, machine: machine}
	account, err := connect(ctx, r.connector, r.env.Client, machine, m.identity())
	if err != nil {
		return false, err
	}
	p, err := surveyMachineRemoval(ctx, account.Sharing(r.env.Poll/2), m)
	if err != nil {
		return false, err
	}
	if done, err := tearDown(ctx, pass, account, p); !done {
		return false, err
	}
	return letGo(ctx, r, pass)
}

func surveyMachineRemoval(ctx context.Context, account *cloud.Account, m member) (*planner, error) {
	seen := newObserver(account, m.machine, machineMark(m.infra, m.machine.Name))
	seen.readServers(ctx)
	seen.readPorts(ctx)
	if (seen.records(volumeKey) || usesVolumes(&m.machine.Spec)) && account.Has(cloud.Cinder) {
		seen.readVolumes(ctx)
	}
	if seen.err != nil {
		return nil, seen.err
	}
	p := newPlanner(m.machine, seen)
	p.removeAll()
	return p, nil
}
