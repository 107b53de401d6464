package cluster_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

func resources(cloud *awssim.Cloud) []awssim.Resource {
	return slices.Concat(
		bases(cloud.VPCs(), func(x awssim.VPC) awssim.Resource { return x.Resource }),
		bases(cloud.Subnets(), func(x awssim.Subnet) awssim.Resource { return x.Resource }),
		bases(cloud.InternetGateways(), func(x awssim.InternetGateway) awssim.Resource { return x.Resource }),
		bases(cloud.Addresses(), func(x awssim.Address) awssim.Resource { return x.Resource }),
		bases(cloud.NATGateways(), func(x awssim.NATGateway) awssim.Resource { return x.Resource }),
		bases(cloud.RouteTables(), func(x awssim.RouteTable) awssim.Resource { return x.Resource }),
		bases(cloud.SecurityGroups(), func(x awssim.SecurityGroup) awssim.Resource { return x.Resource }),
		bases(cloud.Balancers(), func(x awssim.Balancer) awssim.Resource { return x.Resource }),
		bases(cloud.ClassicBalancers(), func(x awssim.ClassicBalancer) awssim.Resource { return x.Resource }),
		bases(cloud.TargetGroups(), func(x awssim.TargetGroup) awssim.Resource { return x.Resource }),
		bases(cloud.Listeners(), func(x awssim.Listener) awssim.Resource { return x.Resource }),
		bases(cloud.Instances(), func(x awssim.Instance) awssim.Resource { return x.Resource }),
	)
}

func bases[T any](items []T, base func(T) awssim.Resource) (all []awssim.Resource) {
	for _, item := range items {
		all = append(all, base(item))
	}
	return all
}

func (r *rig) nameOf(id string) string {
	for _, resource := range resources(r.cloud) {
		if resource.ID == id {
			return resource.Tags["Name"]
		}
	}
	return "unknown " + id
}

// layout describes each subnet with where its default route leads.
func (r *rig) layout() []string {
	return each(r.cloud.Subnets(), func(s awssim.Subnet) string {
		exit := "nowhere"
		for _, table := range r.cloud.RouteTables() {
			if target := table.Routes[anyOrigin]; table.Subnets[s.ID] != "" && target != "" {
				exit = r.nameOf(target)
				for _, nat := range r.cloud.NATGateways() {
					if nat.ID == target {
						exit = "NAT in " + r.nameOf(nat.Subnet)
					}
				}
			}
		}
		return fmt.Sprintf("%s %s %s public=%t -> %s", s.Tags["Name"], s.CIDR, s.Zone, s.PublicAddresses, exit)
	})
}

func TestNamesAndTagsAreThoseOfClusterAPI(t *testing.T) {
	simulate(t, func(r *rig) {
		r.build("c", nlb)
		const provider = "sigs.k8s.io/cluster-api-provider-aws/"
		got := each(resources(r.cloud), func(resource awssim.Resource) string {
			tags := resource.Tags
			if tags[provider+"cluster/c"] != "owned" || tags["bulkhead.dev/owner"] == "" || tags["bulkhead.dev/cluster"] != "default/c" {
				r.t.Errorf("%s is not tagged as the cluster's: %v", resource.ID, tags)
			}
			line := tags["Name"] + " " + tags[provider+"role"]
			for _, key := range slices.Sorted(maps.Keys(tags)) {
				if key != "Name" && !strings.HasPrefix(key, provider) && !strings.HasPrefix(key, "bulkhead.dev/") {
					line += " " + key + "=" + tags[key]
				}
			}
			return line
		})
		const cloudTag = " kubernetes.io/cluster/c=owned"
		want := []string{"c-vpc common", "c-igw common", "c-apiserver-lb apiserver-lb", "c-lb lb" + cloudTag, "c-controlplane controlplane", "c-node node"}
		for _, zone := range []string{"us-east-1a", "us-east-1b", "us-east-1c"} {
			want = append(want, "c-eip-common common", "c-nat common",
				"c-subnet-public-"+zone+" public"+cloudTag+" kubernetes.io/role/elb=1",
				"c-subnet-private-"+zone+" private"+cloudTag+" kubernetes.io/role/internal-elb=1",
				"c-rt-public-"+zone+" common"+cloudTag, "c-rt-private-"+zone+" common"+cloudTag)
		}
		balancerListenerAndGroup := slices.Repeat([]string{"default-c-apiserver apiserver"}, 3)
		equal(r, "resources", got, append(want, balancerListenerAndGroup...))
	})
}

func TestDefaultNetworkIsThatOfClusterAPI(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb)
		vpc := r.cloud.VPCs()[0]
		equal(r, "VPC", fmt.Sprint(vpc.CIDRs, vpc.DNSHostnames), "[10.0.0.0/16] true")
		equal(r, "subnets", r.layout(), []string{
			"c-subnet-public-us-east-1a 10.0.0.0/20 us-east-1a public=true -> c-igw",
			"c-subnet-public-us-east-1b 10.0.16.0/20 us-east-1b public=true -> c-igw",
			"c-subnet-public-us-east-1c 10.0.32.0/20 us-east-1c public=true -> c-igw",
			"c-subnet-private-us-east-1a 10.0.64.0/18 us-east-1a public=false -> NAT in c-subnet-public-us-east-1a",
			"c-subnet-private-us-east-1b 10.0.128.0/18 us-east-1b public=false -> NAT in c-subnet-public-us-east-1b",
			"c-subnet-private-us-east-1c 10.0.192.0/18 us-east-1c public=false -> NAT in c-subnet-public-us-east-1c",
		})
		serves := awsv1.FailureDomain{ControlPlane: true}
		equal(r, "failure domains", c.Status.FailureDomains, map[string]awsv1.FailureDomain{"us-east-1a": serves, "us-east-1b": serves, "us-east-1c": serves})
		equal(r, "status VPC", c.Status.Network.VPCID, vpc.ID)
		for _, s := range c.Status.Network.Subnets {
			equal(r, "status subnet", r.nameOf(s.ResourceID), s.ID)
		}
		equal(r, "network spec", c.Spec.Network, awsv1.NetworkSpec{})
	})
}

func TestSecurityGroupsAreThoseOfClusterAPI(t *testing.T) {
	simulate(t, func(r *rig) {
		r.build("c", nlb)
		calico := []string{
			"tcp 179-179 c-controlplane: bgp (calico)", "tcp 179-179 c-node: bgp (calico)",
			"4 -1--1 c-controlplane: IP-in-IP (calico)", "4 -1--1 c-node: IP-in-IP (calico)",
		}
		fromNATs := each(r.cloud.Addresses(), func(a awssim.Address) string { return "tcp 6443-6443 " + a.IP + "/32: Kubernetes API" })
		for role, want := range map[string][]string{
			"apiserver-lb": append(fromNATs, "tcp 6443-6443 0.0.0.0/0: Kubernetes API"),
			"lb":           {"tcp 6443-6443 10.0.0.0/16: Allow NLB traffic to the control plane instances."},
			"controlplane": append([]string{
				"tcp 6443-6443 c-apiserver-lb: Kubernetes API", "tcp 6443-6443 c-controlplane: Kubernetes API", "tcp 6443-6443 c-node: Kubernetes API",
				"tcp 2379-2379 c-controlplane: etcd", "tcp 2380-2380 c-controlplane: etcd peer",
			}, calico...),
			"node": append([]string{
				"tcp 10250-10250 c-controlplane: Kubelet API", "tcp 10250-10250 c-node: Kubelet API", "tcp 30000-32767 0.0.0.0/0: Node Port Services",
			}, calico...),
		} {
			equal(r, role+" rules", r.rules("c-"+role), want)
			equal(r, role+" description", r.group("c-"+role).Description, "Kubernetes cluster c: "+role)
		}
	})
}

func TestNetworkBalancerIsThatOfClusterAPI(t *testing.T) {
	simulate(t, func(r *rig) {
		c := r.build("c", nlb)
		b, group, listener := r.cloud.Balancers()[0], r.cloud.TargetGroups()[0], r.cloud.Listeners()[0]
		equal(r, "balancer", fmt.Sprint(b.Name, " ", b.Type, " ", b.Scheme, " ", b.Attributes["load_balancing.cross_zone.enabled"]), "default-c-apiserver network internet-facing false")
		equal(r, "subnets", each(b.Subnets, r.nameOf), []string{"c-subnet-public-us-east-1a", "c-subnet-public-us-east-1b", "c-subnet-public-us-east-1c"})
		equal(r, "groups", each(b.Groups, r.nameOf), []string{"c-apiserver-lb"})
		equal(r, "listener", fmt.Sprint(listener.Protocol, listener.Port, listener.TargetGroup == group.ID), "TCP6443 true")
		if !regexp.MustCompile(`^apiserver-target-[a-z0-9]{5}$`).MatchString(group.Name) {
			r.t.Errorf("the target group is named %q", group.Name)
		}
		equal(r, "health check", group.Health, awssim.HealthCheck{Protocol: "TCP", Port: "6443", Interval: 10, Timeout: 5, Healthy: 5, Unhealthy: 3})
		for key, want := range map[string]string{
			"preserve_client_ip.enabled":                                   "false",
			"target_health_state.unhealthy.connection_termination.enabled": "false",
			"target_health_state.unhealthy.draining_interval_seconds":      "300",
		} {
			equal(r, key, group.Attributes[key], want)
		}
		equal(r, "endpoint", c.Spec.ControlPlaneEndpoint, awsv1.APIEndpoint{Host: b.DNSName, Port: 6443})
		equal(r, "status target groups", c.Status.Network.APIServerELB.TargetGroups, []awsv1.TargetGroup{{ARN: group.ID, Port: 6443}})
	})
}

func TestBalancerNamesFitAWS(t *testing.T) {
	for name, want := range map[string]string{
		"a.b":                         `^default-a-b-apiserver$`,
		"a-name-too-long-to-be-whole": `^[a-z0-9]{28}-k8s$`,
		"internal/c":                  `^[a-z0-9]{28}-k8s$`,
		"sg-like-an-id":               `^default-sg-like-an-id-apiserver$`,
	} {
		simulate(t, func(r *rig) {
			r.build(name, nlb+oneZone)
			if got := r.cloud.Balancers()[0].Name; !regexp.MustCompile(want).MatchString(got) {
				r.t.Errorf("the balancer of %s is named %q, want %s", name, got, want)
			}
		})
	}
}
