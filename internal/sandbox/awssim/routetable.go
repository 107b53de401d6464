package awssim

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createRouteTable)
	handle(describeRouteTables)
	handle(deleteRouteTable)
	handle(associateRouteTable)
	handle(disassociateRouteTable)
	handle(replaceRouteTableAssociation)
	handle(createRoute)
	handle(replaceRoute)
	handle(deleteRoute)
}

// RouteTable is a simulated route table.
type RouteTable struct {
	Resource
	VPC  string
	Main bool
	// Routes maps a destination to a gateway's id. Local routes are left out.
	Routes map[string]string
	// Subnets maps each associated subnet to the association's id.
	Subnets map[string]string
}

var routeTables = kind[*RouteTable]{noun: "routeTable ID", notFound: "InvalidRouteTableID.NotFound", filters: map[string]func(*request, *RouteTable) []string{
	"route-table-id":        field(idOf[*RouteTable]),
	"vpc-id":                field(func(t *RouteTable) string { return t.VPC }),
	"association.main":      field(func(t *RouteTable) string { return strconv.FormatBool(t.Main) }),
	"association.subnet-id": func(_ *request, t *RouteTable) []string { return slices.Collect(maps.Keys(t.Subnets)) },
}}

func (r *request) renderRouteTable(t *RouteTable) ec2types.RouteTable {
	out := ec2types.RouteTable{RouteTableId: new(t.ID), VpcId: new(t.VPC), OwnerId: new(AccountID), Tags: t.ec2Tags()}
	for _, cidr := range r.VPCs[t.VPC].CIDRs {
		out.Routes = append(out.Routes, ec2types.Route{
			DestinationCidrBlock: new(cidr.String()), GatewayId: new("local"), State: ec2types.RouteStateActive, Origin: ec2types.RouteOriginCreateRouteTable,
		})
	}
	for _, destination := range slices.Sorted(maps.Keys(t.Routes)) {
		route := ec2types.Route{DestinationCidrBlock: &destination, State: ec2types.RouteStateActive, Origin: ec2types.RouteOriginCreateRoute}
		if target := t.Routes[destination]; isID(target, "nat") {
			route.NatGatewayId = &target
		} else {
			route.GatewayId = &target
		}
		if r.checkRouteTarget(t, t.Routes[destination]) != nil {
			route.State = ec2types.RouteStateBlackhole
		}
		out.Routes = append(out.Routes, route)
	}
	associate := func(id, subnet string) {
		out.Associations = append(out.Associations, ec2types.RouteTableAssociation{
			RouteTableAssociationId: &id, RouteTableId: new(t.ID), SubnetId: text(subnet), Main: new(subnet == ""),
			AssociationState: &ec2types.RouteTableAssociationState{State: ec2types.RouteTableAssociationStateCodeAssociated},
		})
	}
	if t.Main {
		associate("rtbassoc-0"+digest(t.ID)[:16], "")
	}
	for _, subnet := range slices.Sorted(maps.Keys(t.Subnets)) {
		associate(t.Subnets[subnet], subnet)
	}
	return out
}

func createRouteTable(r *request, in *ec2.CreateRouteTableInput) (*ec2.CreateRouteTableOutput, error) {
	routes, found, err := replayed(r, r.RouteTables, in.ClientToken, in)
	if err != nil {
		return nil, err
	}
	if !found {
		vpc, err := vpcs.get(r.VPCs, in.VpcId)
		if err != nil {
			return nil, err
		}
		tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeRouteTable)
		if err != nil {
			return nil, err
		}
		routes = r.RouteTables.add(&RouteTable{Resource: r.newResource(r.newID("rtb"), tags), VPC: vpc.ID})
		r.rememberToken(in.ClientToken, in, routes.ID)
	}
	return &ec2.CreateRouteTableOutput{RouteTable: new(r.renderRouteTable(routes))}, nil
}

func describeRouteTables(r *request, in *ec2.DescribeRouteTablesInput) (*ec2.DescribeRouteTablesOutput, error) {
	if value(in.MaxResults) > 100 {
		return nil, invalidValue("Value ( %d ) for parameter maxResults is invalid. Expecting a value of at most 100.", *in.MaxResults)
	}
	found, next, err := routeTables.list(r, r.RouteTables, query{in.RouteTableIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeRouteTablesOutput{RouteTables: each(found, r.renderRouteTable), NextToken: next}, err
}

func deleteRouteTable(r *request, in *ec2.DeleteRouteTableInput) (*ec2.DeleteRouteTableOutput, error) {
	routes, err := routeTables.get(r.RouteTables, in.RouteTableId)
	if err != nil {
		return nil, err
	}
	if routes.Main || len(routes.Subnets) > 0 {
		return nil, hasDependencies("routeTable", routes.ID)
	}
	delete(r.RouteTables, routes.ID)
	return &ec2.DeleteRouteTableOutput{}, nil
}

func otherNetwork(a, b string) error {
	return invalidValue("%s and %s belong to different networks", a, b)
}

func associateRouteTable(r *request, in *ec2.AssociateRouteTableInput) (*ec2.AssociateRouteTableOutput, error) {
	routes, err := routeTables.get(r.RouteTables, in.RouteTableId)
	if err != nil {
		return nil, err
	}
	subnet, err := subnets.get(r.Subnets, in.SubnetId)
	switch {
	case err != nil:
		return nil, err
	case subnet.VPC != routes.VPC:
		return nil, otherNetwork(routes.ID, subnet.ID)
	case r.RouteTables.has(func(t *RouteTable) bool { return t != routes && t.Subnets[subnet.ID] != "" }):
		return nil, refuse("Resource.AlreadyAssociated", "the specified association for route table %s conflicts with an existing association", routes.ID)
	case routes.Subnets[subnet.ID] == "":
		put(&routes.Subnets, subnet.ID, r.newID("rtbassoc"))
	}
	return &ec2.AssociateRouteTableOutput{AssociationId: new(routes.Subnets[subnet.ID])}, nil
}

func (r *request) routeAssociation(id *string) (routes *RouteTable, subnet string, err error) {
	for _, routes := range r.RouteTables {
		for subnet, association := range routes.Subnets {
			if association == value(id) {
				return routes, subnet, nil
			}
		}
	}
	return nil, "", refuse("InvalidAssociationID.NotFound", "The association ID '%s' does not exist", value(id))
}

func disassociateRouteTable(r *request, in *ec2.DisassociateRouteTableInput) (*ec2.DisassociateRouteTableOutput, error) {
	routes, subnet, err := r.routeAssociation(in.AssociationId)
	if err != nil {
		return nil, err
	}
	delete(routes.Subnets, subnet)
	return &ec2.DisassociateRouteTableOutput{}, nil
}

func replaceRouteTableAssociation(r *request, in *ec2.ReplaceRouteTableAssociationInput) (*ec2.ReplaceRouteTableAssociationOutput, error) {
	old, subnet, err := r.routeAssociation(in.AssociationId)
	if err != nil {
		return nil, err
	}
	routes, err := routeTables.get(r.RouteTables, in.RouteTableId)
	if err != nil {
		return nil, err
	}
	if routes.VPC != old.VPC {
		return nil, otherNetwork(routes.ID, subnet)
	}
	delete(old.Subnets, subnet)
	put(&routes.Subnets, subnet, r.newID("rtbassoc"))
	return &ec2.ReplaceRouteTableAssociationOutput{NewAssociationId: new(routes.Subnets[subnet])}, nil
}

func (r *request) checkRouteTarget(routes *RouteTable, target string) error {
	var vpc string
	switch {
	case target == "":
		return refuse("MissingParameter", "The sandbox simulates routes to an internet gateway or a NAT gateway only")
	case isID(target, "nat"):
		gateway := r.NATGateways[target]
		if gateway == nil || !gateway.exists() {
			return refuse("InvalidNatGatewayID.NotFound", "The natGateway ID '%s' does not exist", target)
		}
		vpc = gateway.VPC
	case r.InternetGateways[target] == nil:
		return refuse("InvalidGatewayID.NotFound", "The gateway ID '%s' does not exist", target)
	default:
		vpc = r.InternetGateways[target].VPC
	}
	if vpc != routes.VPC {
		return otherNetwork(routes.ID, target)
	}
	return nil
}

func createRoute(r *request, in *ec2.CreateRouteInput) (*ec2.CreateRouteOutput, error) {
	routes, err := routeTables.get(r.RouteTables, in.RouteTableId)
	if err != nil {
		return nil, err
	}
	destination, target := value(in.DestinationCidrBlock), cmp.Or(value(in.GatewayId), value(in.NatGatewayId))
	if _, err := netip.ParsePrefix(destination); err != nil {
		return nil, invalidValue("Value (%s) for parameter destinationCidrBlock is invalid. This is not a valid CIDR block.", destination)
	}
	if err := r.checkRouteTarget(routes, target); err != nil {
		return nil, err
	}
	if old, exists := routes.Routes[destination]; exists && old != target {
		return nil, refuse("RouteAlreadyExists", "The route identified by %s already exists.", destination)
	}
	put(&routes.Routes, destination, target)
	return &ec2.CreateRouteOutput{Return: new(true)}, nil
}

func replaceRoute(r *request, in *ec2.ReplaceRouteInput) (*ec2.ReplaceRouteOutput, error) {
	routes, err := routeTables.get(r.RouteTables, in.RouteTableId)
	if err != nil {
		return nil, err
	}
	destination, target := value(in.DestinationCidrBlock), cmp.Or(value(in.GatewayId), value(in.NatGatewayId))
	if routes.Routes[destination] == "" {
		return nil, invalidValue("There is no route defined for '%s' in the route table. Use CreateRoute instead.", destination)
	}
	if err := r.checkRouteTarget(routes, target); err != nil {
		return nil, err
	}
	routes.Routes[destination] = target
	return &ec2.ReplaceRouteOutput{}, nil
}

func deleteRoute(r *request, in *ec2.DeleteRouteInput) (*ec2.DeleteRouteOutput, error) {
	routes, err := routeTables.get(r.RouteTables, in.RouteTableId)
	if err != nil {
		return nil, err
	}
	destination := value(in.DestinationCidrBlock)
	if routes.Routes[destination] == "" {
		return nil, refuse("InvalidRoute.NotFound", "no route with destination-cidr-block %s in route table %s", destination, routes.ID)
	}
	delete(routes.Routes, destination)
	return &ec2.DeleteRouteOutput{}, nil
}
