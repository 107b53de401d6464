package scenario

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/sandbox/openstacksim"
)

func stackWithVolume() []string {
	return []string{stackCluster(stackFull), stackMachine("first", "rootVolume: {sizeGiB: 1}")}
}

// stackCalls builds that cluster undisturbed, and returns the calls that it took and the resources that it has.
func stackCalls(t *testing.T) (calls, resources []string) {
	runStack(t, func(_ *testing.T, s stack) {
		s.build("lab", stackWithVolume()...)
		calls, resources = slices.Sorted(maps.Keys(s.OpenStack.Calls())), stackKinds(s)
	})
	return calls, resources
}

func stackKinds(s stack) (kinds []string) {
	for _, name := range s.OpenStack.Leftovers() {
		kinds = append(kinds, strings.Fields(name)[0])
	}
	return kinds
}

func TestOpenStackAnyFailingCallShowsInTheCloudsWordsAndClears(t *testing.T) {
	calls, want := stackCalls(t)
	for _, call := range calls {
		t.Run(call, func(t *testing.T) {
			runStack(t, func(t *testing.T, s stack) {
				s.OpenStack.Fail(call, openstacksim.Verdict{Status: http.StatusForbidden, Message: "policy says no"})
				s.Apply(stackWithVolume()...)
				s.Advance(10 * time.Minute)
				if !s.Ready("lab") {
					s.wantTrouble("policy says no")
				}
				if strings.Contains(s.Describe("lab"), "hunter2") {
					t.Error("the password is shown")
				}
				s.OpenStack.Intercept(nil)
				s.Until(func() bool { return s.Ready("lab") && guard.Trouble(s.Inspect("lab").Cluster) == nil })
				if got := stackKinds(s); !slices.Equal(got, want) {
					t.Errorf("resources = %v, want %v", got, want)
				}
			})
		})
	}
}

func TestOpenStackDeleteWorksWhereverCreationStopped(t *testing.T) {
	calls, _ := stackCalls(t)
	for _, call := range slices.DeleteFunc(calls, func(call string) bool { return !strings.HasPrefix(call, "POST ") }) {
		t.Run(call, func(t *testing.T) {
			runStack(t, func(_ *testing.T, s stack) {
				s.OpenStack.Fail(call, openstacksim.Verdict{Status: http.StatusBadRequest, Message: "no"})
				s.Apply(stackWithVolume()...)
				s.Advance(10 * time.Minute)
				s.deleteLeaving("lab")
			})
		})
	}
}

func TestOpenStackListThatMissesEverythingCreatesNothing(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.build("lab", stackWithVolume()...)
		want := stackKinds(s)
		s.OpenStack.Hide("servers", "networks", "subnets", "routers", "security-groups", "floatingips", "loadbalancers", "volumes")
		s.Crash()
		s.Advance(20 * time.Minute)
		s.RequireReady("lab")
		if got := stackKinds(s); !slices.Equal(got, want) {
			t.Errorf("resources = %v, want %v", got, want)
		}
	})
}

func TestOpenStackRetriesAddNothing(t *testing.T) {
	for name, c := range map[string]struct {
		set   func(*openstacksim.Cloud, bool)
		words string
	}{
		"no host": {(*openstacksim.Cloud).SetNoValidHost, "No valid host"},
		"quota": {func(c *openstacksim.Cloud, on bool) {
			c.SetQuota("servers", map[bool]int{true: 0, false: 10}[on])
		}, "Quota exceeded"},
	} {
		t.Run(name, func(t *testing.T) {
			runStack(t, func(t *testing.T, s stack) {
				c.set(s.OpenStack, true)
				s.Apply(stackWithVolume()...)
				s.Advance(time.Hour)
				s.wantTrouble(c.words)
				calls := s.OpenStack.Calls()
				if tries := calls["POST servers"]; tries < 2 || tries > 30 || calls["POST ports"] != 1 || calls["POST volumes"] != 1 {
					t.Errorf("calls in an hour: %v", calls)
				}
				c.set(s.OpenStack, false)
				s.Until(func() bool { return s.Ready("lab") })
				s.wantCounts(map[string]int{"servers": 1, "volumes": 1, "floatingips": 1})
				s.deleteLeaving("lab")
			})
		})
	}
}

func TestOpenStackBalancerInErrorGetsNoSecondAddress(t *testing.T) {
	runStack(t, func(_ *testing.T, s stack) {
		s.OpenStack.SetBalancersFail(true)
		s.Apply(stackCluster(stackFull))
		s.Advance(time.Hour)
		s.wantTrouble("is in ERROR")
		s.wantCounts(map[string]int{"loadbalancers": 1, "floatingips": 1})
		s.deleteLeaving("lab")
	})
}

func TestOpenStackDeleteTakesAServicesBalancerAndNamesAStrangersPort(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.build("lab", stackWithVolume()...)
		network := s.infrastructure().Status.Network
		stackMake(s, cloud.LoadBalancers, cloud.Fields{"vip_subnet_id": network.Subnets[0].ID, "description": "Kubernetes external service default/web from cluster lab"})
		port := stackMake(s, cloud.Ports, cloud.Fields{"name": "theirs", "network_id": network.ID})
		s.Delete("lab")
		s.Advance(20 * time.Minute)
		s.wantTrouble("port theirs (" + port.ID + ")")
		s.wantCounts(map[string]int{"loadbalancers": 0, "servers": 0, "networks": 1})
		s.must(cloud.Ports.Delete(t.Context(), s.byHand(), s.named("ports", "theirs").ID()))
		s.deleteLeaving("lab")
	})
}

func TestOpenStackDeleteOutlastsItsSecretAndItsToken(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.build("lab", stackWithVolume()...)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "cloud"}}
		s.Remove(secret, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "first-data"}})
		s.OpenStack.ExpireTokens()
		s.deleteLeaving("lab")
		if s.Refresh(secret) {
			t.Errorf("the Secret is still held by %v", secret.Finalizers)
		}
	})
}

func TestOpenStackLeavesWhatIsLentOrOnlySharesAName(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.OpenStack.Stock(s.Objects(stackCluster(stackFull))...)
		external, err := cloud.Networks.List(t.Context(), s.byHand(), cloud.Query{"router:external": {"true"}})
		s.must(err)
		lent := stackMake(s, cloud.FloatingIPs, cloud.Fields{"floating_network_id": external[0].ID})
		stackMake(s, cloud.FloatingIPs, cloud.Fields{"floating_network_id": external[0].ID})
		stackMake(s, cloud.Networks, cloud.Fields{"name": "k8s-clusterapi-cluster-default-lab"})
		stackMake(s, cloud.SecurityGroups, cloud.Fields{"name": "k8s-cluster-default-lab-secgroup-worker"})
		before := s.OpenStack.Leftovers()

		s.build("lab", stackCluster(strings.Replace(stackFull, "apiServer: {", "apiServer: {floatingIP: "+lent.Address+", ", 1)))
		if host := s.infrastructure().Spec.ControlPlaneEndpoint.Host; host != lent.Address {
			t.Errorf("endpoint = %s, want %s", host, lent.Address)
		}
		s.wantCounts(map[string]int{"floatingips": 2, "networks": 2})
		s.deleteLeaving("lab", before...)
	})
}

// "a-b/lab" and "a/b-lab" give the same names to all their resources.
func TestOpenStackClustersWithTheSameNamesStayApart(t *testing.T) {
	runStack(t, func(_ *testing.T, s stack) {
		in := func(namespace, name string) string {
			return strings.NewReplacer("metadata: {name: lab", "metadata: {namespace: "+namespace+", name: "+name, "name: lab", "name: "+name,
				"metadata: {", "metadata: {namespace: "+namespace+", ").Replace(stackCluster(stackFull))
		}
		s.build("a-b/lab", in("a-b", "lab"))
		first := s.OpenStack.Leftovers()
		s.build("a/b-lab", in("a", "b-lab"))
		s.wantCounts(map[string]int{"networks": 2, "loadbalancers": 2, "floatingips": 2})
		s.deleteLeaving("a/b-lab", first...)
		s.RequireReady("a-b/lab")
	})
}
