package awssim

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
)

// Stock adds what the objects expect the account to hold already: zones, images, key pairs, instance
// profiles, roles, hosted zones, EKS clusters, and existing VPCs, subnets and security groups.
// Stocking twice changes nothing.
func (c *Cloud) Stock(objects ...client.Object) {
	var clusters []*awsv1.AWSClusterSpec
	var machines []*awsv1.AWSMachineSpec
	var roles []string
	var inventoried []inventoryv1.AWSAdapterConfigSpec
	for _, object := range objects {
		switch o := object.(type) {
		case *awsv1.AWSCluster:
			clusters = append(clusters, &o.Spec)
		case *awsv1.AWSClusterTemplate:
			clusters = append(clusters, &o.Spec.Template.Spec)
		case *awsv1.AWSMachine:
			machines = append(machines, &o.Spec)
		case *awsv1.AWSMachineTemplate:
			machines = append(machines, &o.Spec.Template.Spec)
		case *awsv1.AWSMachinePool:
			machines = append(machines, new(o.Spec.MachineSpec()))
		case *awsv1.AWSClusterRoleIdentity:
			roles = append(roles, path.Base(o.Spec.RoleARN))
		case *inventoryv1.AWSAdapterConfig:
			inventoried = append(inventoried, o.Spec)
		}
	}
	c.update(func() bool {
		before := c.account.Sequence
		s := &stocker{request: c.byHand(defaultRegion)}
		// A machine names no network, so it gets that of the last cluster given, or else the newest.
		s.enterNewestVPC()
		for _, spec := range clusters {
			s.region = c.account.region(cmp.Or(spec.Region, defaultRegion))
			s.stockCluster(spec)
		}
		for _, spec := range machines {
			s.stockMachine(spec)
		}
		for _, name := range roles {
			s.stockRole(name)
		}
		for _, spec := range inventoried {
			if s.region = c.account.region(spec.Region); lacks(s, s.EKSClusters, spec.Name) {
				_ = s.addEKSCluster(spec.Name, SampleEKSCluster()) // Only a test's quota can refuse the sample's instances.
			}
		}
		return c.account.Sequence != before || s.changed
	})
}

// Withhold keeps images, key pairs, profiles, roles, VPCs, subnets or groups out of later calls of Stock, by id or name.
func (c *Cloud) Withhold(names ...string) {
	c.update(func() bool {
		c.account.Withheld = union(c.account.Withheld, names...)
		return true
	})
}

// Image is an image to publish.
type Image struct {
	ID, Name, Owner string
	// Architecture defaults to x86_64.
	Architecture        string
	Created, Deprecated time.Time
}

// AddImage publishes an image in every region.
func (c *Cloud) AddImage(i Image) {
	c.update(func() bool {
		r := c.byHand(defaultRegion)
		r.now = cmp.Or(i.Created, r.now)
		r.addImage(i.ID, cmp.Or(i.Name, i.ID), cmp.Or(i.Owner, AccountID), cmp.Or(i.Architecture, "x86_64")).Deprecated = i.Deprecated
		return true
	})
}

// SetImageLookups says whether every search by owner and name finds an image. Stock turns it on.
func (c *Cloud) SetImageLookups(succeed bool) {
	c.update(func() bool {
		c.account.ImageLookups = succeed
		return true
	})
}

type stocker struct {
	*request
	// vpc is where stocked groups go. Empty means the next VPC that is made.
	vpc string
}

func (s *stocker) enterNewestVPC() {
	newest := 0
	for _, r := range s.account.regions() {
		for _, vpc := range r.VPCs {
			if vpc.Sequence > newest {
				newest, s.region, s.vpc = vpc.Sequence, r, vpc.ID
			}
		}
	}
}

func lacks[T stored](s *stocker, items table[T], name string) bool {
	_, present := items[name]
	return name != "" && !present && !slices.Contains(s.account.Withheld, name)
}

func (s *stocker) stockCluster(spec *awsv1.AWSClusterSpec) {
	network := spec.Network
	for _, subnet := range network.Subnets {
		if zone := subnet.AvailabilityZone; strings.HasPrefix(zone, s.Name) && !slices.Contains(s.Zones, zone) && !slices.Contains(s.account.Withheld, zone) {
			s.Zones, s.changed = append(s.Zones, zone), true
		}
	}
	if network.VPC.ID != "" {
		s.stockNetwork(spec)
	} else if s.VPCs[s.vpc] == nil || s.VPCs[s.vpc].Stocked {
		s.vpc = ""
	}
	s.stockKeyPair(spec.SSHKeyName)
	s.stockZone(spec.APIRecord)
	if value(spec.Bastion.Enabled) {
		s.stockImage(spec.Bastion.AMI, spec.Bastion.InstanceType)
	}
	rules := slices.Concat(network.AdditionalControlPlaneIngressRules, network.AdditionalNodeIngressRules)
	for _, balancer := range []*awsv1.AWSLoadBalancerSpec{spec.ControlPlaneLoadBalancer, spec.SecondaryControlPlaneLoadBalancer} {
		s.stockGroups(value(balancer).AdditionalSecurityGroups...)
		rules = append(rules, value(balancer).IngressRules...)
	}
	for _, rule := range rules {
		s.stockGroups(rule.SourceSecurityGroupIDs...)
	}
	s.stockGroups(slices.Sorted(maps.Values(network.SecurityGroupOverrides))...)
}

func (s *stocker) stockMachine(spec *awsv1.AWSMachineSpec) {
	s.stockImage(spec.AMI.ID, spec.InstanceType)
	s.stockKeyPair(spec.SSHKeyName)
	if name := spec.IAMInstanceProfile; lacks(s, s.account.Profiles, name) && !strings.HasPrefix(name, awsv1.OwnProfilePrefix) {
		s.stockRole(name)
		s.account.Profiles.add(&Profile{Resource: s.stocked(name), Path: "/", Role: name})
	}
	s.stockGroups(each(spec.AdditionalSecurityGroups, func(ref awsv1.AWSResourceReference) string { return ref.ID })...)
	s.stockGroups(slices.Sorted(maps.Values(spec.SecurityGroupOverrides))...)
}

func (s *stocker) stockImage(id, instanceType string) {
	if name, ok := strings.CutPrefix(id, awsv1.ImageParameterPrefix); ok {
		s.stockParameter(name, instanceType)
		return
	}
	if strings.Contains(id, "/") {
		id = ""
	}
	if id == "" && !s.account.ImageLookups {
		s.account.ImageLookups, s.changed = true, true
	}
	if lacks(s, s.account.Images, id) {
		s.addImage(id, id, AccountID, architectureOf(instanceType))
	}
}

// stockKeyPair knows that a manifest which names no key pair means the one called default.
func (s *stocker) stockKeyPair(given *string) {
	name := "default"
	if assign(&name, given); lacks(s, s.account.KeyPairs, name) {
		s.account.KeyPairs.add(&keyPair{s.stocked(name)})
	}
}

func (s *stocker) stockRole(name string) {
	const trust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"Service":"ec2.amazonaws.com"},"Action":"sts:AssumeRole"}]}`
	if lacks(s, s.account.Roles, name) {
		s.account.Roles.add(&Role{Resource: s.stocked(name), Path: "/", Trust: trust})
	}
}

func (s *stocker) stockGroups(ids ...string) {
	for _, id := range ids {
		if lacks(s, s.Groups, id) {
			s.addGroup(id, s.vpc, "stocked-"+id, "Stocked by the sandbox", nil).Stocked = true
		}
	}
}
