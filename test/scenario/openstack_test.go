package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/test/world"
)

const stackExample = "../../examples/openstack/"

func TestOpenStackExtraPortsComeAndGoOnALiveCluster(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		for _, extra := range [][]int{{8132, 9345}, {8132, 9345, 443}, {9345}, {}} {
			list := strings.ReplaceAll(fmt.Sprint(extra), " ", ", ")
			s.build("lab", stackSecret, s.file("testdata/openstack-extra-ports.yaml", "[8132, 9345]", list), stackMachine("first", ""))
			s.wantPorts(append(extra, 6443)...)
		}
		for _, bad := range []string{"[443, 443]", "[443, 6443]", "[443, 65536]", "[443, 0]"} {
			err := s.TryApply(s.file("testdata/openstack-extra-ports.yaml", "[8132, 9345]", bad))
			if err == nil || !strings.Contains(err.Error(), "spec.apiServerLoadBalancer.additionalPorts[1]") {
				t.Errorf("ports %s: got %v, want the second refused", bad, err)
			}
		}
		s.deleteLeaving("lab")
	})
}

func TestOpenStackExampleIsBuiltUpgradedRepairedAndDeleted(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.build("lagoon", stackExample)
		s.wantCounts(map[string]int{"servers": 5, "volumes": 3, "members": 3, "floatingips": 1})

		s.build("lagoon", stackExample+"credentials.yaml", s.file(stackExample+"cluster.yaml", "v1.34.3", "v1.35.0"))
		for _, member := range s.Inspect("lagoon").Members() {
			if member.Spec.Version != "v1.35.0" {
				t.Errorf("%s is at %s", member.Name, member.Spec.Version)
			}
		}
		if incidents := s.Nodes.Incidents(); len(incidents) > 0 {
			t.Errorf("incidents: %v", incidents)
		}

		before := s.OpenStack.Calls()["POST servers"]
		s.must(cloud.Servers.Delete(t.Context(), s.byHand(), s.named("servers", workersOf(s.World, "lagoon")[0].Name).ID()))
		s.Settle()
		s.RequireReady("lagoon")
		if launched := s.OpenStack.Calls()["POST servers"] - before; launched != 1 {
			t.Errorf("a vanished server was replaced by %d", launched)
		}
		s.wantCounts(map[string]int{"servers": 5, "volumes": 3, "members": 3, "floatingips": 1})
		s.deleteLeaving("lagoon")
	})
}

func TestOpenStackClusterWithMostFieldsUnset(t *testing.T) {
	const subnet = "managedSubnets: [{cidr: 10.6.0.0/24}]"
	for _, settings := range []string{
		subnet,
		subnet + ", bastion: {enabled: false}, managedSecurityGroups: {}, apiServer: {}",
		subnet + ", enableExternalNetwork: false, apiServer: {enableFloatingIP: false, managedLoadBalancer: {}}",
		subnet + ", managedSecurityGroups: {}, bastion: {spec: {flavor: {filter: {name: small}}, image: {filter: {name: node}}}}",
	} {
		runStack(t, func(t *testing.T, s stack) {
			s.build("lab", stackCluster(settings), stackMachine("first", ""))
			endpoint := s.infrastructure().Spec.ControlPlaneEndpoint
			if reached := s.OpenStack.Backends(endpoint.Host, int(endpoint.Port)); len(reached) != 1 {
				t.Errorf("with %s, the endpoint %v reaches %v", settings, endpoint, reached)
			}
			s.deleteLeaving("lab")
		})
	}
}

func TestOpenStackAllowedRangesKeepTheClustersOwn(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.build("lab", stackCluster(strings.Replace(stackFull, "enabled: true", "allowedCIDRs: [192.0.2.0/24]", 1)))
		want := []string{"10.6.0.0/24", "192.0.2.0/24", s.infrastructure().Status.Router.IPs[0] + "/32"}
		if got := s.OpenStack.All("listeners")[0].Texts("allowed_cidrs"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("allowed ranges = %v, want %v", got, want)
		}
	})
}

func TestOpenStackRulesConvergeBothWays(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		const declared = "managedSecurityGroups: {controlPlaneNodesSecurityGroupRules: [{name: ssh, direction: ingress, protocol: tcp, portRangeMin: 22, portRangeMax: 22}]}"
		s.build("lab", stackCluster(strings.Replace(stackFull, "managedSecurityGroups: {}", declared, 1)), stackMachine("first", ""))
		rules, want := s.openRules()
		group := s.infrastructure().Status.ControlPlaneSecurityGroup.ID
		for _, rule := range rules {
			s.must(cloud.Rules.Delete(t.Context(), s.byHand(), rule.ID))
		}
		// The API's rule comes back in other words, SSH's not at all, and one is new.
		for _, port := range []int{6443, 23} {
			_, err := cloud.Rules.Create(t.Context(), s.byHand(), cloud.Fields{
				"security_group_id": group, "direction": "ingress", "ethertype": "IPv4", "protocol": "6",
				"port_range_min": port, "port_range_max": port, "remote_ip_prefix": "0.0.0.0/0", "description": "mine",
			})
			s.must(err)
		}
		s.Settle()
		if _, got := s.openRules(); len(want) != 2 || !slices.Equal(got, want) {
			t.Errorf("open rules = %q, want %q", got, want)
		}
		s.build("lab", stackCluster(stackFull), stackMachine("first", ""))
		s.wantPorts(6443)
	})
}

func TestOpenStackGroupsOfAPoolChangeInPlace(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.build("lagoon", stackExample)
		extra := stackMake(s, cloud.SecurityGroups, cloud.Fields{"name": "extra"})
		const flavor = "flavor: {filter: {name: m1.large}}"
		s.build("lagoon", s.file(stackExample+"cluster.yaml", flavor, flavor+"\n      securityGroups: [{filter: {name: extra}}]"))
		for _, worker := range workersOf(s.World, "lagoon") {
			if groups := s.named("ports", worker.Name+"-0").Texts("security_groups"); len(groups) != 2 || !slices.Contains(groups, extra.ID) {
				t.Errorf("the port of %s has the groups %v", worker.Name, groups)
			}
		}
		if launched := s.OpenStack.Calls()["POST servers"]; launched != 5 {
			t.Errorf("%d servers were launched, want the first 5", launched)
		}
		s.deleteLeaving("lagoon", "security-group-rules", "security-group-rules", "security-groups extra")
	})
}

func TestOpenStackPublishedTemplatesRun(t *testing.T) {
	for _, version := range []string{"v1beta1", "v1beta2"} {
		for _, flavour := range []string{"", "-without-lb"} {
			t.Run(version+flavour, func(t *testing.T) {
				text := world.Corpus(t, "openstack/"+version+"/cluster-template"+flavour+".yaml")
				runStack(t, func(_ *testing.T, s stack) {
					s.build("demo", text)
					s.wantCounts(map[string]int{"servers": map[string]int{"": 5, "-without-lb": 3}[flavour]})
					s.deleteLeaving("demo")
				})
			})
		}
		t.Run(version+"-topology", func(t *testing.T) { stackTopologyRuns(t, version) })
	}
}

func stackTopologyRuns(t *testing.T, version string) {
	class := world.Corpus(t, "openstack/"+version+"/clusterclass-dev-test.yaml")
	secret := strings.Replace(stackSecret, "name: cloud", "name: dev-test-cloud-config", 1)
	template := "openstack/" + version + "/cluster-template-topology.yaml"
	asPublished, withoutIgnition := world.Corpus(t, template), world.Corpus(t, template, "INJECT_IGNITION_SYSEXT=false")
	mended := strings.Replace(withoutIgnition, "value: node-image", "value: \"\"\n    - name: imageName\n      value: node", 1)
	runStack(t, func(t *testing.T, s stack) {
		for text, advice := range map[string]string{asPublished: "cloud-config", withoutIgnition: "image.filter.name"} {
			if problems := fmt.Sprint(s.Plan(class, secret, text).Clusters[0].Problems); !strings.Contains(problems, advice) {
				t.Errorf("problems = %s, want the advice %s", problems, advice)
			}
		}
		s.build("demo", class, secret, mended)
		s.wantCounts(map[string]int{"servers": 5})
		if phase := s.Inspect("demo").Status.Phase; phase != string(clusterv1.ClusterPhaseProvisioned) {
			t.Errorf("phase = %s", phase)
		}
		s.deleteLeaving("demo")
	})
}
