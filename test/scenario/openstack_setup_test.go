package scenario

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/sandbox/openstacksim"
	"github.com/bulkhead/bulkhead/test/world"
)

const (
	stackClouds = `clouds: {demo: {auth: {auth_url: "https://keystone.invalid/v3", username: demo, password: hunter2, project_name: demo, user_domain_name: Default}}}`
	stackSecret = "apiVersion: v1\nkind: Secret\nmetadata: {name: cloud}\nstringData: {clouds.yaml: '" + stackClouds + "'}\n"
	// stackFull is the settings of a cluster that has one of everything.
	stackFull = "managedSubnets: [{cidr: 10.6.0.0/24}], managedSecurityGroups: {}, apiServer: {managedLoadBalancer: {enabled: true}}"
)

// stack is a world whose cluster "lab" is on OpenStack.
type stack struct {
	*world.World
	t *testing.T
}

func runStack(t *testing.T, test func(*testing.T, stack)) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.OpenStack.SetPageSize(2)
		test(t, stack{w, t})
	})
}

func stackCluster(settings string) string {
	return stackSecret + `---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: lab}
spec: {infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackCluster, name: lab}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackCluster
metadata: {name: lab}
spec: {identityRef: {name: cloud, cloudName: demo}, ` + settings + "}\n"
}

// stackMachine is a control plane machine with ready-made user data.
func stackMachine(name, settings string) string {
	return fmt.Sprintf(`apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: %[1]s, labels: {cluster.x-k8s.io/control-plane: ""}}
spec:
  clusterName: lab
  bootstrap: {dataSecretName: %[1]s-data}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: OpenStackMachine, name: %[1]s}
---
{apiVersion: v1, kind: Secret, metadata: {name: %[1]s-data}, stringData: {value: "#cloud-config"}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: OpenStackMachine
metadata: {name: %[1]s}
spec: {flavor: {filter: {name: small}}, image: {filter: {name: node}}, %[2]s}
`, name, settings)
}

func (s stack) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s stack) file(path string, replacements ...string) string {
	text, err := os.ReadFile(path)
	s.must(err)
	return strings.NewReplacer(replacements...).Replace(string(text))
}

// byHand is someone else's login to the project.
func (s stack) byHand() *cloud.Account {
	account, err := cloud.NewConnector(s.OpenStack).Connect(s.t.Context(), cloud.Credentials{CloudsYAML: []byte(stackClouds), Cloud: "demo"})
	s.must(err)
	return account
}

func stackMake[T cloud.Resource](s stack, kind cloud.Kind[T], fields cloud.Fields) T {
	s.t.Helper()
	item, err := kind.Create(s.t.Context(), s.byHand(), fields)
	s.must(err)
	return item
}

func (s stack) infrastructure() *infrav1.OpenStackCluster {
	return s.Inspect("lab").Infrastructure.(*infrav1.OpenStackCluster)
}

// build applies manifests, and insists that the cluster is then ready, and that nothing more would be or is written.
func (s stack) build(name string, manifests ...string) {
	s.t.Helper()
	s.Apply(manifests...)
	s.Settle()
	s.RequireReady(name)
	writes := s.OpenStack.Writes()
	if p := s.Plan(manifests...); p.Changes {
		s.t.Errorf("the second plan is not empty: %+v", p)
	}
	s.Crash()
	if s.Settle(); s.OpenStack.Writes() != writes {
		s.t.Errorf("%d writes by a plan and a restart", s.OpenStack.Writes()-writes)
	}
}

func (s stack) named(kind, name string) openstacksim.Item {
	s.t.Helper()
	items := slices.DeleteFunc(s.OpenStack.All(kind), func(item openstacksim.Item) bool { return item.Text("name") != name })
	if len(items) != 1 {
		s.t.Fatalf("%d %s are named %s, want one", len(items), kind, name)
	}
	return items[0]
}

func (s stack) wantCounts(want map[string]int) {
	s.t.Helper()
	for _, kind := range slices.Sorted(maps.Keys(want)) {
		if got := len(s.OpenStack.All(kind)); got != want[kind] {
			s.t.Errorf("%d %s, want %d", got, kind, want[kind])
		}
	}
}

func (s stack) wantTrouble(part string) {
	s.t.Helper()
	if trouble := guard.Trouble(s.Inspect("lab").Cluster); trouble == nil || !strings.Contains(trouble.Message, part) {
		s.t.Fatalf("the Cluster's trouble is %v, want %q\n%s", trouble, part, s.Describe("lab"))
	}
}

// deleteLeaving deletes a cluster, and insists that exactly these resources remain.
func (s stack) deleteLeaving(name string, want ...string) {
	s.t.Helper()
	s.Delete(name)
	s.Settle()
	if s.Exists(name) {
		s.t.Fatalf("the cluster is still there:\n%s", s.Describe(name))
	}
	if left := s.OpenStack.Leftovers(); !slices.Equal(left, want) {
		s.t.Errorf("left in the cloud: %q, want %q", left, want)
	}
}

// openRules gives the control plane's ingress rules that name no group.
func (s stack) openRules() (rules []cloud.StoredRule, meanings []string) {
	group, _, err := cloud.SecurityGroups.Get(s.t.Context(), s.byHand(), s.infrastructure().Status.ControlPlaneSecurityGroup.ID)
	s.must(err)
	for _, rule := range group.Rules {
		if rule.Direction == "ingress" && rule.RemoteGroup == "" {
			rules, meanings = append(rules, rule), append(meanings, rule.Meaning())
		}
	}
	slices.Sort(meanings)
	return rules, meanings
}

// wantPorts insists that each port, and no other, has a listener, pool, monitor, member and one TCP rule.
func (s stack) wantPorts(ports ...int) {
	s.t.Helper()
	var want []string
	for _, port := range ports {
		name := fmt.Sprint("k8s-clusterapi-cluster-default-lab-kubeapi-", port)
		for _, kind := range []string{"listeners", "pools", "healthmonitors"} {
			s.named(kind, name)
		}
		if reached := s.OpenStack.Backends(s.infrastructure().Spec.ControlPlaneEndpoint.Host, port); !slices.Equal(reached, []string{s.named("servers", "first").ID()}) {
			s.t.Errorf("port %d reaches %v, want the one server", port, reached)
		}
		want = append(want, fmt.Sprintf("IPv4 tcp %d from anywhere", port))
	}
	s.wantCounts(map[string]int{"listeners": len(ports), "pools": len(ports), "healthmonitors": len(ports), "members": len(ports)})
	if _, got := s.openRules(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Errorf("open rules = %q, want %q", got, want)
	}
}
