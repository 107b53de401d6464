package awssim

import (
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createGroup)
	handle(describeGroups)
	handle(deleteGroup)
}

const (
	defaultGroupName      = "default"
	maxGroupsPerInterface = 5
)

// SecurityGroup is a simulated security group.
type SecurityGroup struct {
	Resource
	// VPC is empty for a stocked group whose VPC is yet to be made.
	VPC         string
	Name        string
	Description string
	Rules       []Rule
}

var securityGroups = kind[*SecurityGroup]{noun: "security group", notFound: "InvalidGroup.NotFound", filters: map[string]func(*request, *SecurityGroup) []string{
	"group-id":    field(idOf[*SecurityGroup]),
	"group-name":  field(func(g *SecurityGroup) string { return g.Name }),
	"description": field(func(g *SecurityGroup) string { return g.Description }),
	"vpc-id":      field(func(g *SecurityGroup) string { return g.VPC }),
	"owner-id":    always[*SecurityGroup](AccountID),
	"ip-permission.group-id": func(_ *request, g *SecurityGroup) []string {
		return each(g.Ingress(), func(rule Rule) string { return rule.Group })
	},
}}

// groupText is what EC2 allows in the names and descriptions of groups and rules.
var groupText = regexp.MustCompile(`^[a-zA-Z0-9. _\-:/()#,@\[\]+=&;{}!$*]{0,255}$`)

// Ingress lists the group's inbound rules.
func (g *SecurityGroup) Ingress() []Rule { return g.rules(false) }

func (g *SecurityGroup) rules(egress bool) []Rule {
	return slices.DeleteFunc(slices.Clone(g.Rules), func(rule Rule) bool { return rule.Egress != egress })
}

func (g *SecurityGroup) render() ec2types.SecurityGroup {
	return ec2types.SecurityGroup{
		GroupId: new(g.ID), GroupName: new(g.Name), Description: new(g.Description), VpcId: text(g.VPC), OwnerId: new(AccountID),
		IpPermissions: permissions(g.rules(false)), IpPermissionsEgress: permissions(g.rules(true)), Tags: g.ec2Tags(),
	}
}

func createGroup(r *request, in *ec2.CreateSecurityGroupInput) (*ec2.CreateSecurityGroupOutput, error) {
	vpc, err := vpcs.get(r.VPCs, in.VpcId)
	if err != nil {
		return nil, err
	}
	name, description := value(in.GroupName), value(in.Description)
	switch {
	case name == "" || !groupText.MatchString(name) || strings.HasPrefix(name, "sg-"):
		return nil, invalidValue("Value (%s) for parameter GroupName is invalid. Group names have 1 to 255 plain characters, and may not be in the format sg-*.", name)
	case description == "" || !groupText.MatchString(description):
		return nil, invalidValue("Invalid security group description. Valid descriptions have 1 to 255 plain characters.")
	case r.Groups.has(func(g *SecurityGroup) bool { return g.VPC == vpc.ID && strings.EqualFold(g.Name, name) }):
		return nil, refuse("InvalidGroup.Duplicate", "The security group '%s' already exists for VPC '%s'", name, vpc.ID)
	}
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeSecurityGroup)
	if err != nil {
		return nil, err
	}
	group := r.addGroup(r.newID("sg"), vpc.ID, name, description, tags)
	return &ec2.CreateSecurityGroupOutput{GroupId: new(group.ID), Tags: group.ec2Tags()}, nil
}

func (r *request) addGroup(id, vpc, name, description string, tags map[string]string) *SecurityGroup {
	return r.Groups.add(&SecurityGroup{
		Resource: r.newResource(id, tags), VPC: vpc, Name: name, Description: description,
		Rules: []Rule{{ID: r.newID("sgr"), Egress: true, Protocol: "-1", FromPort: -1, ToPort: -1, CIDR: "0.0.0.0/0"}},
	})
}

func describeGroups(r *request, in *ec2.DescribeSecurityGroupsInput) (*ec2.DescribeSecurityGroupsOutput, error) {
	if len(in.GroupNames) > 0 {
		return nil, refuse("VPCIdNotSpecified", "No default VPC for this user")
	}
	found, next, err := securityGroups.list(r, r.Groups, query{in.GroupIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeSecurityGroupsOutput{SecurityGroups: each(found, (*SecurityGroup).render), NextToken: next}, err
}

func deleteGroup(r *request, in *ec2.DeleteSecurityGroupInput) (*ec2.DeleteSecurityGroupOutput, error) {
	group, err := securityGroups.get(r.Groups, in.GroupId)
	if err != nil {
		return nil, err
	}
	if group.Name == defaultGroupName {
		return nil, refuse("CannotDelete", "the specified group: %q name: \"default\" cannot be deleted by a user", group.ID)
	}
	attached := r.Interfaces.has(func(eni *Interface) bool { return slices.Contains(eni.Groups, group.ID) })
	referenced := r.Groups.has(func(other *SecurityGroup) bool {
		return other != group && slices.ContainsFunc(other.Rules, func(rule Rule) bool { return rule.Group == group.ID })
	})
	if attached || referenced {
		return nil, refuse("DependencyViolation", "resource %s has a dependent object", group.ID)
	}
	delete(r.Groups, group.ID)
	return &ec2.DeleteSecurityGroupOutput{Return: new(true), GroupId: new(group.ID)}, nil
}

// checkGroups says whether an interface in the VPC may join these groups.
func (r *request) checkGroups(vpc string, ids []string) error {
	for _, id := range ids {
		group, err := securityGroups.get(r.Groups, &id)
		if err != nil {
			return err
		}
		if group.VPC != vpc {
			return refuse("InvalidGroup.NotFound", "The security group '%s' does not exist in VPC '%s'", id, vpc)
		}
	}
	if len(union(nil, ids...)) > maxGroupsPerInterface {
		return refuse("SecurityGroupsPerInterfaceLimitExceeded", "The maximum number of security groups per interface has been reached.")
	}
	return nil
}

func (r *request) groupsOrDefault(vpc string, ids []string) []string {
	if len(ids) > 0 {
		return ids
	}
	return each(r.Groups.where(func(g *SecurityGroup) bool { return g.VPC == vpc && g.Name == defaultGroupName }), idOf)
}

func (r *request) groupIdentifiers(ids []string) []ec2types.GroupIdentifier {
	return each(ids, func(id string) ec2types.GroupIdentifier {
		return ec2types.GroupIdentifier{GroupId: &id, GroupName: text(value(r.Groups[id]).Name)}
	})
}
