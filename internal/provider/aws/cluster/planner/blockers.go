package planner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// explainBusy finds out why AWS would not delete something. What is on its way out
// is waited for, and what is not ours is named and left for a person.
func (r *remover) explainBusy(ctx context.Context, a *aws.Account, d doomed, refusal error) (string, error) {
	interfaces, err := a.Interfaces(ctx, d.VPC)
	if err != nil {
		return "", errors.Join(refusal, err)
	}
	foreign := r.foreignResources(d)
	var leaving []string
	for _, nic := range interfaces {
		if !holds(nic, d) {
			continue
		}
		ours := r.Owner.Owns(nic.Tags)
		if ours && nic.Detached {
			if err := a.DeleteInterface(ctx, nic.ID); err != nil {
				return "", err
			}
		}
		switch {
		case ours || nic.Lingers || r.held.has(aws.Resource{Kind: aws.KindInstance, ID: nic.Instance}):
			leaving = append(leaving, nic.ID)
		case nic.Instance != "":
			foreign = append(foreign, "instance "+nic.Instance)
		default:
			foreign = append(foreign, fmt.Sprintf("network interface %s (%q)", nic.ID, nic.Description))
		}
	}
	if d.Kind == aws.KindVPC {
		// Not every role may list endpoints, and AWS's own words are shown either way.
		endpoints, _ := a.Endpoints(ctx, d.VPC)
		for _, endpoint := range endpoints {
			foreign = append(foreign, fmt.Sprintf("VPC endpoint %s (%q)", endpoint.ID, endpoint.Description))
		}
	}
	switch {
	case len(foreign) > 0:
		return "", fault.Permanentf("%s is in use by what is not this cluster's: %s; remove that, and the deletion will go on", d.ID, strings.Join(distinct(foreign), ", "))
	case len(leaving) > 0:
		return "in use until AWS removes " + strings.Join(leaving, ", "), nil
	default:
		return "", refusal
	}
}

func holds(nic aws.Dependant, d doomed) bool {
	return d.Kind == aws.KindVPC || slices.Contains(nic.Uses, d.ID) || (d.Kind == aws.KindGateway && nic.Public)
}

// foreignResources names the surveyed resources that use d, and are neither ours nor being deleted.
func (r *remover) foreignResources(d doomed) []string {
	var names []string
	blocks := func(other aws.Resource, name string, uses bool) {
		live := other.Phase == aws.Usable || other.Phase == aws.Starting
		if uses && live && other.VPC == d.VPC && !r.dooms(other.ID) && !r.held.has(other) {
			names = append(names, string(other.Kind)+" "+cmp.Or(name, other.ID))
		}
	}
	whole := d.Kind == aws.KindVPC
	group, _ := aws.ByID(r.Cloud.TargetGroups, d.ID)
	for _, b := range r.Cloud.Balancers {
		uses := slices.Contains(b.Subnets, d.ID) || slices.Contains(b.SecurityGroups, d.ID) || slices.Contains(group.Balancers, b.ID)
		blocks(b.Resource, b.Name, whole || uses || (d.Kind == aws.KindGateway && !b.Internal))
	}
	for _, nat := range r.Cloud.NATs {
		blocks(nat.Resource, "", whole || nat.Subnet == d.ID || (d.Kind == aws.KindGateway && len(nat.PublicIPs) > 0))
	}
	for _, g := range r.Cloud.SecurityGroups {
		refers := slices.ContainsFunc(g.Rules, func(rule aws.Rule) bool { return rule.Source == d.ID })
		blocks(g.Resource, g.ID+" ("+g.Name+")", refers || (whole && g.Name != "default"))
	}
	for _, s := range r.Cloud.Subnets {
		blocks(s.Resource, "", whole)
	}
	for _, table := range r.Cloud.RouteTables {
		blocks(table.Resource, "", whole && !table.Main)
	}
	for _, gateway := range r.Cloud.Gateways {
		blocks(gateway.Resource, "", whole)
	}
	return names
}
