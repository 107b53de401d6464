package planner

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Inherited finds the resources that Cluster API's AWS provider made for a spec, by the ids that it wrote into that spec
// and by its tags. Its tags hold only the cluster's name, so they count only in the cluster's own VPC.
func Inherited(s Situation, bastion string) map[plan.Key]string {
	vpc, ids := s.Spec.Network.VPC.ID, map[plan.Key]string{}
	take := func(key plan.Key, r aws.Resource) bool {
		owned := r.Tags[aws.ProviderTag(s.Owner.Name)] == aws.Owned && (r.Tags[aws.OwnerTag] == "" || s.Owner.Owns(r.Tags))
		if !owned || differs(r.VPC, vpc) || r.Phase != aws.Usable || ids[key] != "" {
			return false
		}
		ids[key] = r.ID
		return true
	}
	if found, _ := aws.ByID(s.Cloud.VPCs, vpc); take(vpcKey, found.Resource) {
		inheritNetwork(s, take)
	}
	for _, group := range s.Cloud.SecurityGroups {
		if role := awsv1.SecurityGroupRole(group.Tags[aws.RoleTag]); role != "" && s.Spec.Network.SecurityGroupOverrides[role] == "" {
			take(groupKey(role), group.Resource)
		}
	}
	for _, balancer := range s.Cloud.Balancers {
		if balancer.Name != BalancerName(s.Owner, s.Spec) || !take(keyOf(balancer.Kind, balancerRole), balancer.Resource) {
			continue
		}
		for _, group := range s.Cloud.TargetGroups {
			port := group.Port
			if port == apiServerPort {
				port = s.APIPort
			}
			if slices.Contains(group.Balancers, balancer.ID) {
				take(keyOf(aws.KindTargetGroup, strconv.Itoa(int(port))), group.Resource)
			}
		}
	}
	if bastion != "" {
		ids[bastionKey] = bastion
	}
	return ids
}

func inheritNetwork(s Situation, take func(plan.Key, aws.Resource) bool) {
	for _, gateway := range s.Cloud.Gateways {
		take(gatewayKey, gateway.Resource)
	}
	for _, spec := range s.Spec.Network.Subnets {
		subnet, _ := aws.ByID(s.Cloud.Subnets, cmp.Or(spec.ResourceID, spec.ID))
		take(keyOf(aws.KindSubnet, spec.ID), subnet.Resource)
		for _, table := range s.Cloud.RouteTables {
			if _, associated := table.Associations[subnet.ID]; associated {
				take(keyOf(aws.KindRouteTable, spec.ID), table.Resource)
			}
		}
		for _, nat := range s.Cloud.NATs {
			if nat.Subnet != subnet.ID || !take(keyOf(aws.KindNAT, subnet.Zone), nat.Resource) {
				continue
			}
			for _, address := range s.Cloud.Addresses {
				if slices.Contains(nat.PublicIPs, address.IP) {
					take(keyOf(aws.KindAddress, subnet.Zone), address.Resource)
				}
			}
		}
	}
}

// InheritedRecord counts every setting as made, as Cluster API made the same ones.
func (d Design) InheritedRecord() Record {
	return d.RecordAfter(plan.Result{IDs: d.Plan.Known, Finished: slices.Collect(maps.Keys(d.settings))})
}

// UntaggedBastion returns the id of a bastion that was taken over and that no list of ours shows yet, or "".
func UntaggedBastion(s Situation) string {
	if entry := s.Journal[bastionKey]; entry.Inherited() && bastionOf(s, holdingsOf(s)).ID == "" {
		return entry.ID
	}
	return ""
}
