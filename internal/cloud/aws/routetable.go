package aws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Everywhere is the range of all IPv4 addresses.
const Everywhere = "0.0.0.0/0"

// RouteTable routes the traffic of some subnets.
type RouteTable struct {
	Resource
	// Main tables serve the subnets that have no table of their own.
	Main bool
	// DefaultTarget is the id of what Everywhere is routed to, or empty.
	DefaultTarget string
	// Public says that some route leads to an internet gateway.
	Public bool
	// Associations holds the id of each subnet's association.
	Associations map[string]string
}

var routeTables = resourceSource(func(ctx context.Context, a *Account) ([]RouteTable, error) {
	pages := ec2.NewDescribeRouteTablesPaginator(a.ec2, &ec2.DescribeRouteTablesInput{MaxResults: aws.Int32(100)})
	return allPages(ctx, pages, func(page *ec2.DescribeRouteTablesOutput) []RouteTable {
		return each(page.RouteTables, routeTableFrom)
	})
})

func routeTableFrom(in ec2types.RouteTable) RouteTable {
	table := RouteTable{
		Resource:     Resource{Kind: KindRouteTable, ID: aws.ToString(in.RouteTableId), VPC: aws.ToString(in.VpcId), Tags: tagsFromEC2(in.Tags)},
		Associations: map[string]string{},
	}
	for _, route := range in.Routes {
		target := aws.ToString(cmp.Or(route.NatGatewayId, route.GatewayId, route.TransitGatewayId, route.NetworkInterfaceId, route.VpcPeeringConnectionId))
		table.Public = table.Public || isGateway(target)
		if aws.ToString(route.DestinationCidrBlock) == Everywhere {
			table.DefaultTarget = target
		}
	}
	for _, association := range in.Associations {
		table.Main = table.Main || aws.ToBool(association.Main)
		if association.SubnetId != nil && present(association.AssociationState).State != ec2types.RouteTableAssociationStateCodeDisassociated {
			table.Associations[*association.SubnetId] = aws.ToString(association.RouteTableAssociationId)
		}
	}
	return table
}

func isGateway(id string) bool { return strings.HasPrefix(id, "igw-") }

// CreateRouteTable makes a route table and returns its id. The nonce in tags is the client token.
func (a *Account) CreateRouteTable(ctx context.Context, vpc string, tags Tags) (string, error) {
	out, err := a.ec2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{
		VpcId: &vpc, ClientToken: optional(tags[NonceTag]), TagSpecifications: tags.atCreation(ec2types.ResourceTypeRouteTable),
	})
	if err != nil {
		return "", Plain(err)
	}
	id := aws.ToString(present(out.RouteTable).RouteTableId)
	return routeTables.in(a).created(RouteTable{Resource: Resource{Kind: KindRouteTable, ID: id, VPC: vpc, Tags: tags}})
}

// SetDefaultRoute routes Everywhere to an internet gateway or a NAT gateway, replacing any other target.
func (a *Account) SetDefaultRoute(ctx context.Context, table, target string) error {
	gateway, nat := &target, (*string)(nil)
	if !isGateway(target) {
		gateway, nat = nil, &target
	}
	_, err := a.ec2.CreateRoute(ctx, &ec2.CreateRouteInput{
		RouteTableId: &table, DestinationCidrBlock: new(Everywhere), GatewayId: gateway, NatGatewayId: nat,
	})
	if fault.IsExists(err) {
		_, err = a.ec2.ReplaceRoute(ctx, &ec2.ReplaceRouteInput{
			RouteTableId: &table, DestinationCidrBlock: new(Everywhere), GatewayId: gateway, NatGatewayId: nat,
		})
	}
	return routeTables.in(a).wrote(err, table, func(t RouteTable) RouteTable {
		t.DefaultTarget, t.Public = target, isGateway(target)
		return t
	})
}

// Associate makes a subnet use a route table. from is the table that it is associated with now, if any.
func (a *Account) Associate(ctx context.Context, table, subnet string, from RouteTable) error {
	view := routeTables.in(a)
	if association := from.Associations[subnet]; association != "" {
		out, err := a.ec2.ReplaceRouteTableAssociation(ctx, &ec2.ReplaceRouteTableAssociationInput{RouteTableId: &table, AssociationId: &association})
		if err == nil {
			view.edit(from.ID, dissociated(subnet))
		}
		return view.wrote(err, table, associated(subnet, aws.ToString(present(out).NewAssociationId)))
	}
	out, err := a.ec2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: &table, SubnetId: &subnet})
	return view.wrote(err, table, associated(subnet, aws.ToString(present(out).AssociationId)))
}

func associated(subnet, association string) func(RouteTable) RouteTable {
	return func(t RouteTable) RouteTable {
		if _, shown := t.Associations[subnet]; !shown {
			changed := map[string]string{subnet: association}
			maps.Copy(changed, t.Associations)
			t.Associations = changed
		}
		return t
	}
}

func dissociated(subnet string) func(RouteTable) RouteTable {
	return func(t RouteTable) RouteTable {
		t.Associations = maps.Clone(t.Associations)
		delete(t.Associations, subnet)
		return t
	}
}

func (a *Account) deleteRouteTable(ctx context.Context, id string) error {
	view := routeTables.in(a)
	table, _, err := view.get(ctx, Recent, id)
	if err != nil {
		return err
	}
	for _, subnet := range slices.Sorted(maps.Keys(table.Associations)) {
		if association := table.Associations[subnet]; association != "" {
			_, err := a.ec2.DisassociateRouteTable(ctx, &ec2.DisassociateRouteTableInput{AssociationId: &association})
			if err := view.wrote(fault.Ignore(err, fault.NotFound), id, dissociated(subnet)); err != nil {
				return err
			}
		}
	}
	_, err = a.ec2.DeleteRouteTable(ctx, &ec2.DeleteRouteTableInput{RouteTableId: &id})
	return view.deleted(err, id)
}
