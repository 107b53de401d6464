package machine_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	provider "github.com/bulkhead/bulkhead/internal/provider/aws"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

const (
	region   = "us-east-1"
	image    = "ami-0123456789abcdef0"
	bootData = "#cloud-config\nruncmd: [join --token top-secret]\n"
)

// rig runs the AWS provider alone, without admission, on a cluster "shop" whose network is built and counts as stocked.
type rig struct {
	*guardtest.Driver
	t       *testing.T
	cloud   *awssim.Cloud
	cluster *awsv1.AWSCluster
	boot    *corev1.Secret
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: "shop"}}
}

func run(t *testing.T, test func(*testing.T, *rig), edits ...func(*awsv1.AWSClusterSpec)) {
	t.Parallel()
	runAlone(t, test, edits...)
}

func runAlone(t *testing.T, test func(*testing.T, *rig), edits ...func(*awsv1.AWSClusterSpec)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, cloud: awssim.New(), boot: &corev1.Secret{ObjectMeta: named("boot"), Data: map[string][]byte{"value": []byte(bootData)}}}
		r.Driver = guardtest.Start(t, guardtest.Options{Scheme: manifest.Scheme(), Controllers: func(env guard.Env) []guard.Controller {
			return provider.New(aws.NewConnector(r.cloud.Config)).Controllers(env)
		}})
		r.cluster = &awsv1.AWSCluster{ObjectMeta: named("shop"), Spec: awsv1.AWSClusterSpec{
			Region: region, ControlPlaneLoadBalancer: &awsv1.AWSLoadBalancerSpec{LoadBalancerType: awsv1.LoadBalancerTypeNLB},
		}}
		r.cluster.Spec.Network.VPC.AvailabilityZoneUsageLimit = new(2)
		for _, edit := range edits {
			edit(&r.cluster.Spec)
		}
		owner := &clusterv1.Cluster{ObjectMeta: named("shop")}
		owner.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: awsv1.GroupVersion.Group, Kind: "AWSCluster", Name: "shop"}
		r.cloud.Stock(r.cluster, newMachine("stock").infra)
		r.cloud.SetImageLookups(false)
		r.Create(owner, r.cluster, r.boot)
		r.Until(func() bool { return r.Refresh(r.cluster) && r.cluster.Status.Ready })
		r.cloud.MarkStocked()
		r.cloud.ResetCalls()
		test(t, r)
	})
}

type pair struct {
	machine *clusterv1.Machine
	infra   *awsv1.AWSMachine
}

func newMachine(name string, edits ...func(pair)) pair {
	m := pair{machine: &clusterv1.Machine{ObjectMeta: named(name)}, infra: &awsv1.AWSMachine{ObjectMeta: named(name)}}
	m.machine.Spec = clusterv1.MachineSpec{
		ClusterName: "shop", Version: "v1.34.3", Bootstrap: clusterv1.Bootstrap{DataSecretName: new("boot")},
		InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: awsv1.GroupVersion.Group, Kind: "AWSMachine", Name: name},
	}
	m.infra.OwnerReferences = []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: "Machine", Name: name}}
	m.infra.Spec = awsv1.AWSMachineSpec{InstanceType: "t3.medium", AMI: awsv1.AMIReference{ID: image}, IAMInstanceProfile: "nodes"}
	for _, edit := range edits {
		edit(m)
	}
	return m
}

func controlPlane(m pair) { m.machine.Labels[clusterv1.MachineControlPlaneLabel] = "" }

func (r *rig) add(name string, edits ...func(pair)) pair {
	m := newMachine(name, edits...)
	r.Create(m.machine, m.infra)
	return m
}

// launch adds a machine and waits until it is ready.
func (r *rig) launch(name string, edits ...func(pair)) pair {
	r.t.Helper()
	m := r.add(name, edits...)
	r.Settle()
	r.expectReady(m)
	return m
}

func (r *rig) join(m pair) {
	r.Edit(m.machine, func() { m.machine.Status.NodeRef.Name = "node" })
}

func (r *rig) condition(m pair, conditionType string) metav1.Condition {
	r.Refresh(m.infra)
	if found := meta.FindStatusCondition(m.infra.Status.Conditions, conditionType); found != nil {
		return *found
	}
	return metav1.Condition{}
}

func (r *rig) trouble(m pair) string {
	r.Refresh(m.infra)
	if trouble := guard.Trouble(m.infra); trouble != nil {
		return trouble.Type + ": " + trouble.Message
	}
	return ""
}

func (r *rig) expectReady(m pair) {
	r.t.Helper()
	ready := r.condition(m, clusterv1.ReadyCondition)
	if ready.Status != metav1.ConditionTrue || ready.ObservedGeneration != m.infra.Generation || !m.infra.Provisioned() || r.trouble(m) != "" {
		r.t.Fatalf("%s is not ready at generation %d: %+v", m.infra.Name, m.infra.Generation, m.infra.Status)
	}
}

func (r *rig) expectTrouble(m pair, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if got := r.trouble(m); !strings.Contains(got, part) {
			r.t.Errorf("trouble = %q, want it to hold %q", got, part)
		}
	}
}

// instance returns the machine's live instance, and fails unless there is exactly one, which the spec names.
func (r *rig) instance(m pair) awssim.Instance {
	r.t.Helper()
	r.Refresh(m.infra)
	found := slices.DeleteFunc(r.cloud.Instances(), func(i awssim.Instance) bool { return i.Tags[aws.MachineTag] != "default/"+m.infra.Name })
	if len(found) != 1 || found[0].ID != m.infra.Spec.InstanceID {
		r.t.Fatalf("%s has %d instances, and its spec names %q; trouble: %s", m.infra.Name, len(found), m.infra.Spec.InstanceID, r.trouble(m))
	}
	return found[0]
}

// expectCleanDelete deletes the AWSMachine, and checks that the cloud is as it was before the test.
func (r *rig) expectCleanDelete(m pair) {
	r.t.Helper()
	r.Remove(m.infra)
	r.Settle()
	if r.Refresh(m.infra) {
		r.t.Errorf("the machine is still there: %+v", m.infra.Status.Conditions)
	}
	if left := r.cloud.Leftovers(); len(left) > 0 {
		r.t.Errorf("left behind: %v", left)
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) addGroup(name string) string {
	id, err := r.cloud.AddSecurityGroup(r.cluster.Status.Network.VPCID, name, nil)
	r.must(err)
	return id
}

func (r *rig) groupsOf(roles ...awsv1.SecurityGroupRole) (ids []string) {
	for _, role := range roles {
		ids = append(ids, r.cluster.Status.Network.SecurityGroups[role].ID)
	}
	return ids
}

// expectGroups checks that a worker has the cluster's own groups, the extra ones, and no other.
func (r *rig) expectGroups(m pair, extra ...string) {
	r.t.Helper()
	want := append(r.groupsOf(awsv1.SecurityGroupNode, awsv1.SecurityGroupLB), extra...)
	if got := r.instance(m).Groups; !sameSet(got, want) {
		r.t.Errorf("groups = %v, want %v", got, want)
	}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func byFilter(name string, values ...string) awsv1.AWSResourceReference {
	return awsv1.AWSResourceReference{Filters: []awsv1.Filter{{Name: name, Values: values}}}
}

func (r *rig) setGroups(m pair, refs ...awsv1.AWSResourceReference) {
	r.Edit(m.infra, func() { m.infra.Spec.AdditionalSecurityGroups = refs })
	r.Settle()
}
