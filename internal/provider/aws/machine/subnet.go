package machine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
)

// chooseSubnet always gives the same answer to the same question, because
// EC2 honours a client token only within the zone that it was first used in.
func chooseSubnet(ctx context.Context, account *aws.Account, s subject) (awsv1.SubnetStatus, problems, error) {
	ref := s.infra.Spec.Subnet
	if !s.namesSubnet() {
		subnet, wrong := defaultSubnet(s)
		return subnet, wrong, nil
	}
	candidates, err := namedSubnets(ctx, account, s.cluster.Status.Network, *ref)
	if isBadFilter(err) {
		return awsv1.SubnetStatus{}, problems{problemf("subnet.filters", "%v; use the filter names of EC2's DescribeSubnets", err)}, nil
	} else if err != nil {
		return awsv1.SubnetStatus{}, nil, fmt.Errorf("look up spec.subnet: %w", err)
	}
	subnet, wrong := pickNamed(s, *ref, candidates)
	return subnet, wrong, nil
}

func (s subject) namesSubnet() bool {
	ref := s.infra.Spec.Subnet
	return ref != nil && (ref.ID != "" || len(ref.Filters) > 0)
}

func (s subject) wantsPublicIP() bool { return s.infra.Spec.PublicIP != nil && *s.infra.Spec.PublicIP }

func defaultSubnet(s subject) (awsv1.SubnetStatus, problems) {
	zone := s.machine.Spec.FailureDomain
	candidates := slices.DeleteFunc(slices.Clone(s.cluster.Status.Network.Subnets), func(subnet awsv1.SubnetStatus) bool {
		return subnet.IsPublic != s.wantsPublicIP() || (zone != "" && subnet.AvailabilityZone != zone)
	})
	if len(candidates) > 0 {
		reached := slices.IndexFunc(candidates, func(subnet awsv1.SubnetStatus) bool {
			return s.isControlPlane() && s.cluster.Status.FailureDomains[subnet.AvailabilityZone].ControlPlane
		})
		return candidates[max(reached, 0)], nil
	}
	kind, other := "private", "set publicIP to true"
	if s.wantsPublicIP() {
		kind, other = "public", "remove publicIP"
	}
	if zone == "" {
		return awsv1.SubnetStatus{}, problems{problemf("subnet", "the cluster has no %s subnet; add one, name a subnet here, or %s", kind, other)}
	}
	return awsv1.SubnetStatus{}, problems{problemf("subnet", "the cluster has no %s subnet in failure domain %q; add one, or choose another failureDomain for the Machine", kind, zone)}
}

// namedSubnets returns what a reference matches. An id may also be the name of one of the cluster's subnets.
func namedSubnets(ctx context.Context, account *aws.Account, network awsv1.NetworkStatus, ref awsv1.AWSResourceReference) ([]awsv1.SubnetStatus, error) {
	known := func(id string) int {
		return slices.IndexFunc(network.Subnets, func(s awsv1.SubnetStatus) bool { return id != "" && (s.ResourceID == id || s.ID == id) })
	}
	if i := known(ref.ID); i >= 0 {
		return []awsv1.SubnetStatus{network.Subnets[i]}, nil
	}
	matches, err := matching(func(age aws.Age) ([]aws.SubnetMatch, error) {
		return account.MatchSubnets(ctx, age, network.VPCID, filtersOf(ref, "subnet-id"))
	})
	var subnets []awsv1.SubnetStatus
	for _, match := range matches {
		subnet := awsv1.SubnetStatus{ID: match.ID, ResourceID: match.ID, AvailabilityZone: match.Zone, IsPublic: match.AssignsPublicIP}
		if i := known(match.ID); i >= 0 {
			subnet = network.Subnets[i]
		}
		subnets = append(subnets, subnet)
	}
	slices.SortFunc(subnets, func(a, b awsv1.SubnetStatus) int {
		return cmp.Or(cmp.Compare(a.AvailabilityZone, b.AvailabilityZone), cmp.Compare(a.ResourceID, b.ResourceID))
	})
	return subnets, err
}

func pickNamed(s subject, ref awsv1.AWSResourceReference, candidates []awsv1.SubnetStatus) (awsv1.SubnetStatus, problems) {
	field, what := "subnet.id", fmt.Sprintf("%q", ref.ID)
	if ref.ID == "" {
		field, what = "subnet.filters", describeFilters(ref.Filters)
	}
	refuse := func(format string, args ...any) (awsv1.SubnetStatus, problems) {
		return awsv1.SubnetStatus{}, problems{{field: field, message: what + fmt.Sprintf(format, args...)}}
	}
	if len(candidates) == 0 {
		return refuse(" matches no subnet in %s; name a subnet of that VPC", describeVPC(s.cluster.Status.Network.VPCID))
	}
	zone := s.machine.Spec.FailureDomain
	candidates = slices.DeleteFunc(candidates, func(subnet awsv1.SubnetStatus) bool { return zone != "" && subnet.AvailabilityZone != zone })
	if len(candidates) == 0 {
		return refuse(" matches no subnet in the Machine's failure domain %q; name a subnet there, or change the failureDomain", zone)
	}
	// Of a subnet outside the cluster's own we do not know the routes, so the user's word stands.
	fitting := slices.IndexFunc(candidates, func(subnet awsv1.SubnetStatus) bool { return subnet.IsPublic == s.wantsPublicIP() })
	chosen := candidates[max(fitting, 0)]
	if s.wantsPublicIP() && !chosen.IsPublic && slices.Contains(s.cluster.Status.Network.Subnets, chosen) {
		return refuse(" matches no public subnet, which publicIP needs; name a public subnet, or remove publicIP")
	}
	return chosen, nil
}
