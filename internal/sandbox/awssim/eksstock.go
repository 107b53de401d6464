package awssim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const (
	eksVersion  = "1.34"
	eksNodeType = "m6i.large"
	// eksImages is the account that publishes EKS's images.
	eksImages = "602401143452"
)

// EKSCluster is an EKS cluster to stock. It is there to be read: the sandbox has no EKS call that changes anything.
type EKSCluster struct {
	RoleARN        string
	ClusterTags    map[string]string
	PublicEndpoint bool
	FlowLogs       bool
	// Logs names the control-plane logs that are on, such as "audit".
	Logs []string
	// SecretsKey is the ARN of the key that encrypts Secrets, if any.
	SecretsKey                                 string
	Addons, IdentityProviders, FargateProfiles []string
	NodeGroups                                 []NodeGroup
}

// NodeGroup is a managed node group to stock, with its instances.
type NodeGroup struct {
	Name string
	Size int32
	// Creating leaves the group without resources or instances until Delays.NodeGroup has passed.
	Creating bool
	// Image is the id of an image given to AddImage. By default it is a current one.
	Image, SSHKey   string
	PublicAddresses bool
	// HopLimit defaults to 1.
	HopLimit int32
	Labels   map[string]string
}

type eksCluster struct {
	Resource
	EKSCluster
	VPC, Subnet, Group string
}

// SampleEKSCluster is what Stock adds for an AWSAdapterConfig: a small, private, well-kept cluster.
func SampleEKSCluster() EKSCluster {
	return EKSCluster{
		RoleARN: iamARN("role", "/", "eks-cluster"), FlowLogs: true, Logs: []string{"api", "audit"},
		SecretsKey: "arn:aws:kms:" + defaultRegion + ":" + AccountID + ":key/sandbox",
		Addons:     []string{"coredns", "kube-proxy", "vpc-cni"}, NodeGroups: []NodeGroup{{Name: "system", Size: 2}},
	}
}

// AddEKSCluster stocks a cluster, with a VPC of its own.
func (c *Cloud) AddEKSCluster(region, name string, cluster EKSCluster) (err error) {
	c.update(func() bool {
		err = (&stocker{request: c.byHand(region)}).addEKSCluster(name, deepCopy(&cluster))
		return true
	})
	return err
}

func (s *stocker) addEKSCluster(name string, spec EKSCluster) error {
	if s.EKSClusters[name] != nil {
		return fmt.Errorf("there is already an EKS cluster %s in %s", name, s.Name)
	}
	vpc := s.newVPC(s.newID("vpc"), netip.MustParsePrefix("10.0.0.0/16"), nil)
	group := s.addGroup(s.newID("sg"), vpc.ID, "eks-cluster-sg-"+name, "Made by EKS", nil)
	vpc.Stocked, vpc.DNSHostnames, vpc.FlowLogs, group.Stocked = true, true, spec.FlowLogs, true
	subnet := s.Subnets.add(&Subnet{Resource: s.stockedHere(s.newID("subnet")), VPC: vpc.ID, Zone: s.Zones[0], CIDR: netip.MustParsePrefix("10.0.0.0/18")})
	cluster := s.EKSClusters.add(&eksCluster{Resource: s.stockedHere(name), EKSCluster: spec, VPC: vpc.ID, Subnet: subnet.ID, Group: group.ID})
	for _, nodes := range spec.NodeGroups {
		if nodes.Creating {
			s.schedule(s.delays.NodeGroup, nodeGroupSettles, name+"/"+nodes.Name)
		} else if err := s.launchNodeGroup(cluster, nodes); err != nil {
			return fmt.Errorf("node group %s: %w", nodes.Name, err)
		}
	}
	return nil
}

func (r *request) settleNodeGroup(id string) {
	clusterName, name, _ := strings.Cut(id, "/")
	cluster := r.EKSClusters[clusterName]
	group := &cluster.NodeGroups[slices.IndexFunc(cluster.NodeGroups, func(g NodeGroup) bool { return g.Name == name })]
	group.Creating = (&stocker{request: r}).launchNodeGroup(cluster, *group) != nil
}

func (s *stocker) launchNodeGroup(cluster *eksCluster, group NodeGroup) error {
	const currentImage = "ami-0e5c0a7e1d2b3f490"
	if s.account.Images[currentImage] == nil {
		s.addImage(currentImage, "amazon-eks-node-"+eksVersion, eksImages, "x86_64").Deprecated = s.now.Add(2 * 365 * 24 * time.Hour)
	}
	image := cmp.Or(group.Image, currentImage)
	template := s.LaunchTemplates.add(&launchTemplate{Resource: s.stockedHere(s.newID("lt"))})
	s.addVersion(template, "", "", ec2types.RequestLaunchTemplateData{ImageId: &image, InstanceType: eksNodeType})
	template.Tags = map[string]string{"eks:cluster-name": cluster.ID, "eks:nodegroup-name": group.Name}
	for range group.Size {
		instance, err := s.launch(&ec2.RunInstancesInput{
			MinCount: new(int32(1)), MaxCount: new(int32(1)), ImageId: &image, InstanceType: eksNodeType,
			MetadataOptions: &ec2types.InstanceMetadataOptionsRequest{HttpPutResponseHopLimit: new(cmp.Or(group.HopLimit, 1))},
			NetworkInterfaces: []ec2types.InstanceNetworkInterfaceSpecification{
				{SubnetId: &cluster.Subnet, Groups: []string{cluster.Group}, AssociatePublicIpAddress: &group.PublicAddresses},
			},
		})
		if err != nil {
			return err
		}
		instance.Tags = map[string]string{
			"aws:eks:cluster-name": cluster.ID, "eks:cluster-name": cluster.ID, "eks:nodegroup-name": group.Name, "kubernetes.io/cluster/" + cluster.ID: "owned",
		}
		instance.Stocked, s.Interfaces[instance.Interfaces[0]].Stocked, s.Volumes[instance.Volumes[0]].Stocked = true, true, true
	}
	return nil
}
