package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/blake2b"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	balancerRole       = "apiserver"
	longestELBName     = 32
	classicIdleSeconds = 600
)

// balancerSpec returns the balancer's spec with its defaults, and with one name for the classic type.
func balancerSpec(cluster awsv1.AWSClusterSpec) awsv1.AWSLoadBalancerSpec {
	var spec awsv1.AWSLoadBalancerSpec
	if cluster.ControlPlaneLoadBalancer != nil {
		spec = *cluster.ControlPlaneLoadBalancer
	}
	if spec.LoadBalancerType == "" || spec.LoadBalancerType == awsv1.LoadBalancerTypeELB {
		spec.LoadBalancerType = awsv1.LoadBalancerTypeClassic
	}
	spec.Scheme = cmp.Or(spec.Scheme, awsv1.SchemeInternetFacing)
	return spec
}

// BalancerName returns the name of a cluster's load balancer.
func BalancerName(owner aws.Owner, cluster awsv1.AWSClusterSpec) string {
	if name := balancerSpec(cluster).Name; name != "" {
		return name
	}
	stem := owner.Namespace + "-" + owner.Name
	name := strings.ReplaceAll(stem, ".", "-") + "-apiserver"
	// AWS keeps the prefix "internal-" for the DNS names of internal balancers.
	if len(name) > longestELBName || strings.HasPrefix(name, "internal-") {
		return shortHash(stem, longestELBName-len("-k8s")) + "-k8s"
	}
	return name
}

// shortHash is the hash that Cluster API's AWS provider puts in names: BLAKE2b, with one base-36 digit for each byte.
func shortHash(text string, length int) string {
	hash, _ := blake2b.New(length, nil) // fails only for a length outside 1 to 64
	hash.Write([]byte(text))
	var digits []byte
	for _, value := range hash.Sum(nil) {
		digits = strconv.AppendUint(digits, uint64(value%36), 36)
	}
	return string(digits)
}

// balancer plans the API server's load balancer. It returns the zones that it serves, or nil if there is none.
func (b *builder) balancer() map[string]bool {
	spec := balancerSpec(b.Spec)
	kind, supported := map[awsv1.LoadBalancerType]aws.Kind{
		awsv1.LoadBalancerTypeClassic: aws.KindClassicBalancer, awsv1.LoadBalancerTypeNLB: aws.KindBalancer, awsv1.LoadBalancerTypeDisabled: "",
	}[spec.LoadBalancerType]
	if !supported {
		b.refuse(balancerPath.Child("loadBalancerType"), "%q is not implemented; use nlb, classic or disabled", spec.LoadBalancerType)
		return nil
	}
	key, name := keyOf(kind, balancerRole), BalancerName(b.Owner, b.Spec)
	b.checkBalancers(key, name)
	if kind == "" {
		return nil
	}
	held, _ := b.held.of(key)
	have, _ := aws.ByID(b.Cloud.Balancers, held.ID)
	subnets := b.balancerSubnets(spec, have)
	for i, id := range spec.AdditionalSecurityGroups {
		b.lentGroup(balancerPath.Child("additionalSecurityGroups").Index(i), id)
	}
	site := site{subnets: subnets, group: b.groupFor(awsv1.SecurityGroupAPIServerLB), extraGroups: spec.AdditionalSecurityGroups}
	want := aws.Balancer{Name: name, Internal: spec.Scheme == awsv1.SchemeInternal, Listeners: map[int32]int32{b.APIPort: apiServerPort}}
	w := wish{
		key: key, name: name, role: balancerRole, needs: append(site.needs(), attachmentKey),
		diff: []plan.Change{{Field: "name", To: name}, {Field: "scheme", To: spec.Scheme}},
		create: func(ctx context.Context, a *aws.Account, in plan.Inputs, tags aws.Tags) (string, error) {
			want.Resource = aws.Resource{Kind: kind, VPC: in.ID(vpcKey), Tags: tags}
			want.Subnets, want.SecurityGroups = site.subnetIDs(in.ID), site.groupIDs(in.ID)
			return a.CreateBalancer(ctx, want)
		},
	}
	if b.ensure(w) == "" {
		have = aws.Balancer{}
	} else {
		b.moveBalancer(key, have, site)
	}
	status := &b.out.Network.APIServerELB
	*status = awsv1.LoadBalancer{
		Name: cmp.Or(have.Name, name), DNSName: have.DNSName, Scheme: spec.Scheme, LoadBalancerType: spec.LoadBalancerType,
		SubnetIDs: have.Subnets, SecurityGroupIDs: have.SecurityGroups,
	}
	if kind == aws.KindClassicBalancer {
		b.classicSettings(key, spec, have)
	} else {
		status.ARN = have.ID
		b.networkSettings(key, spec, b.tagsFor(w))
	}
	if have.ID != "" && have.DNSName == "" {
		b.out.Whole = false
		b.out.Plan.Add(plan.Await[*aws.Account](aspect(key, "name"), "has no DNS name yet"))
	}
	served := map[string]bool{}
	for _, s := range subnets {
		served[s.zone] = true
		status.AvailabilityZones = distinct(append(status.AvailabilityZones, s.zone))
	}
	return served
}

// checkBalancers refuses to take over another's balancer, or to drop the one that clients already use.
func (b *builder) checkBalancers(key plan.Key, name string) {
	for _, other := range b.Cloud.Balancers {
		ours := b.held.has(other.Resource)
		if ours && other.Kind != KindOf(key) {
			b.refuse(balancerPath.Child("loadBalancerType"), "the cluster's endpoint is the %s %s, so the type cannot change; put it back", other.Kind, other.Name)
		}
		// A list may show our own new balancer before it shows its tags.
		unproven := len(other.Tags) == 0 && b.Journal[key].Nonce != "" && b.Now.Sub(b.Journal[key].At) < plan.MaxReadLag
		if !ours && !unproven && other.Kind == KindOf(key) && other.Name == name {
			owner := cmp.Or(other.Tags[aws.ClusterTag], "someone else")
			b.refuse(balancerPath.Child("name"), "a load balancer named %s exists already, and belongs to %s; set another name", name, owner)
		}
	}
}

// balancerSubnets returns the listed subnets, or else one in each zone, keeping those that the balancer has.
func (b *builder) balancerSubnets(spec awsv1.AWSLoadBalancerSpec, have aws.Balancer) []subnet {
	var chosen []subnet
	inZone := func(zone string) int { return slices.IndexFunc(chosen, func(s subnet) bool { return s.zone == zone }) }
	for i, id := range spec.Subnets {
		path := balancerPath.Child("subnets").Index(i)
		s, found := b.findSubnet(id)
		if !found {
			b.refuse(path, "the cluster's VPC has no subnet %q; give the id of one that is in it", id)
		} else if inZone(s.zone) >= 0 {
			b.refuse(path, "a load balancer takes one subnet in each zone, and this is the second in %s; remove one", s.zone)
		}
		chosen = append(chosen, s)
	}
	if len(chosen) > 0 {
		return chosen
	}
	want := subnet{public: spec.Scheme != awsv1.SchemeInternal}
	for _, s := range b.subnets {
		switch i := inZone(s.zone); {
		case s.public != want.public:
		case i < 0:
			chosen = append(chosen, s)
		case slices.Contains(have.Subnets, b.id(s.key())):
			chosen[i] = s
		}
	}
	if len(chosen) == 0 {
		b.refuse(balancerPath.Child("scheme"), "an %s load balancer needs a %s subnet, and the cluster has none; add one, or change the scheme", spec.Scheme, want.role())
	}
	return chosen
}

// findSubnet takes the name or the id of one of the cluster's subnets, or the id of any other in its VPC.
func (b *builder) findSubnet(id string) (subnet, bool) {
	if i := slices.IndexFunc(b.subnets, func(s subnet) bool { return s.name == id || (id != "" && b.id(s.key()) == id) }); i >= 0 {
		return b.subnets[i], true
	}
	other, found := aws.ByID(b.Cloud.Subnets, id)
	if !found || other.VPC != b.id(vpcKey) || b.held.has(other.Resource) {
		return subnet{}, false
	}
	s := subnet{name: id, zone: other.Zone}
	b.out.Plan.Know(s.key(), id)
	return s, true
}

// site is where a balancer stands: its subnets and its security groups.
type site struct {
	subnets     []subnet
	group       plan.Key
	extraGroups []string
}

func (s site) needs() []plan.Key {
	needs := usable(s.group)
	for _, subnet := range s.subnets {
		needs = append(needs, usable(subnet.key())...)
	}
	return needs
}

// subnetIDs gives a subnet that has no id yet by its key, which suits a preview. So does groupIDs.
func (s site) subnetIDs(id func(plan.Key) string) []string {
	var ids []string
	for _, subnet := range s.subnets {
		ids = append(ids, cmp.Or(id(subnet.key()), string(subnet.key())))
	}
	return distinct(ids)
}

func (s site) groupIDs(id func(plan.Key) string) []string {
	return distinct(append([]string{cmp.Or(id(s.group), string(s.group))}, s.extraGroups...))
}

func (b *builder) moveBalancer(key plan.Key, have aws.Balancer, to site) {
	needs := append(to.needs(), usable(key)...)
	if want := to.subnetIDs(b.id); !slices.Equal(have.Subnets, want) {
		b.update(key, "subnets", needs, listChange("subnets", have.Subnets, want), func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.SetBalancerSubnets(ctx, have, to.subnetIDs(in.ID))
		})
	}
	if want := to.groupIDs(b.id); !slices.Equal(have.SecurityGroups, want) {
		b.update(key, "groups", needs, listChange("security groups", have.SecurityGroups, want), func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.SetBalancerGroups(ctx, have, to.groupIDs(in.ID))
		})
	}
}

func listChange(field string, from, to []string) plan.Change {
	return plan.Change{Field: field, From: strings.Join(from, ", "), To: strings.Join(to, ", ")}
}

func (b *builder) classicSettings(key plan.Key, spec awsv1.AWSLoadBalancerSpec, have aws.Balancer) {
	if len(spec.AdditionalListeners) > 0 {
		b.refuse(balancerPath.Child("additionalListeners"), "a classic load balancer takes no further listeners; remove them, or use loadBalancerType: nlb")
	}
	change := plan.Change{Field: "cross-zone balancing", To: strconv.FormatBool(spec.CrossZoneLoadBalancing)}
	b.set(key, change, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
		return a.SetClassicAttributes(ctx, in.ID(key), spec.CrossZoneLoadBalancing, classicIdleSeconds)
	})
	if want := apiHealthCheck(spec); have.Health != want {
		b.update(key, "health", nil, healthChange(have.Health, want), func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
			return a.SetClassicHealthCheck(ctx, in.ID(key), want)
		})
	}
	if have.ID != "" && have.Listeners[b.APIPort] != apiServerPort {
		change := plan.Change{Field: "listener", To: fmt.Sprintf("TCP %d", b.APIPort)}
		b.update(key, "listener", nil, change, func(ctx context.Context, a *aws.Account, _ plan.Inputs) error {
			return a.SetClassicListener(ctx, have, b.APIPort, apiServerPort)
		})
	}
}
