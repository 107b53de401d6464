package awssim

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

func init() {
	handle(func(r *request, in *eks.ListClustersInput) (*eks.ListClustersOutput, error) {
		found, next, err := pageUpTo(r, r.EKSClusters.all(), 100, in.MaxResults, in.NextToken)
		return &eks.ListClustersOutput{Clusters: each(found, idOf), NextToken: next}, err
	})
	handle(describeEKSCluster)
	handleEKS(describeNodeGroup)
	handleEKS(func(r *request, c *eksCluster, in *eks.ListNodegroupsInput) (*eks.ListNodegroupsOutput, error) {
		names, next, err := r.pageNames(each(c.NodeGroups, func(g NodeGroup) string { return g.Name }), in.MaxResults, in.NextToken)
		return &eks.ListNodegroupsOutput{Nodegroups: names, NextToken: next}, err
	})
	handleEKS(func(r *request, c *eksCluster, in *eks.ListAddonsInput) (*eks.ListAddonsOutput, error) {
		names, next, err := r.pageNames(c.Addons, in.MaxResults, in.NextToken)
		return &eks.ListAddonsOutput{Addons: names, NextToken: next}, err
	})
	handleEKS(func(r *request, c *eksCluster, in *eks.ListFargateProfilesInput) (*eks.ListFargateProfilesOutput, error) {
		names, next, err := r.pageNames(c.FargateProfiles, in.MaxResults, in.NextToken)
		return &eks.ListFargateProfilesOutput{FargateProfileNames: names, NextToken: next}, err
	})
	handleEKS(func(r *request, c *eksCluster, in *eks.ListIdentityProviderConfigsInput) (*eks.ListIdentityProviderConfigsOutput, error) {
		names, next, err := r.pageNames(c.IdentityProviders, in.MaxResults, in.NextToken)
		return &eks.ListIdentityProviderConfigsOutput{NextToken: next, IdentityProviderConfigs: each(names, func(name string) ekstypes.IdentityProviderConfig {
			return ekstypes.IdentityProviderConfig{Name: &name, Type: new("oidc")}
		})}, err
	})
}

// handleEKS registers an operation on the cluster that its input names.
func handleEKS[In, Out any](operation func(*request, *eksCluster, *In) (*Out, error)) {
	handle(func(r *request, in *In) (*Out, error) {
		cluster, err := r.eksCluster(textField(in, "ClusterName"))
		if err != nil {
			return nil, err
		}
		return operation(r, cluster, in)
	})
}

func (r *request) eksCluster(name string) (*eksCluster, error) {
	if cluster := r.EKSClusters[name]; cluster != nil {
		return cluster, nil
	}
	return nil, refuse("ResourceNotFoundException", "No cluster found for name: %s.", name)
}

func (r *request) pageNames(names []string, size *int32, token *string) ([]string, *string, error) {
	items := make([]*Resource, len(names))
	for i, name := range names {
		items[i] = &Resource{ID: name, Sequence: i + 1}
	}
	found, next, err := pageUpTo(r, items, 100, size, token)
	return each(found, idOf), next, err
}

func describeEKSCluster(r *request, in *eks.DescribeClusterInput) (*eks.DescribeClusterOutput, error) {
	c, err := r.eksCluster(value(in.Name))
	if err != nil {
		return nil, err
	}
	host := digest(c.Sequence)[:32] + "." + r.Name + ".eks." + publicDomain
	logged := each(c.Logs, func(log string) ekstypes.LogType { return ekstypes.LogType(log) })
	out := &ekstypes.Cluster{
		Name: new(c.ID), Arn: new(r.arn("eks", "cluster/"+c.ID)), Status: ekstypes.ClusterStatusActive, CreatedAt: new(c.Created),
		Version: new(eksVersion), PlatformVersion: new("eks.1"), Endpoint: new("https://" + host), RoleArn: new(c.RoleARN), Tags: maps.Clone(c.ClusterTags),
		CertificateAuthority:    &ekstypes.Certificate{Data: new("c2FuZGJveA==")},
		Identity:                &ekstypes.Identity{Oidc: &ekstypes.OIDC{Issuer: new("https://oidc." + host)}},
		KubernetesNetworkConfig: &ekstypes.KubernetesNetworkConfigResponse{IpFamily: ekstypes.IpFamilyIpv4, ServiceIpv4Cidr: new("172.20.0.0/16")},
		ResourcesVpcConfig: &ekstypes.VpcConfigResponse{
			VpcId: new(c.VPC), SubnetIds: []string{c.Subnet}, ClusterSecurityGroupId: new(c.Group), SecurityGroupIds: r.groupsOrDefault(c.VPC, nil),
			EndpointPublicAccess: c.PublicEndpoint, EndpointPrivateAccess: !c.PublicEndpoint, PublicAccessCidrs: []string{anywhere},
		},
		Logging: &ekstypes.Logging{ClusterLogging: slices.DeleteFunc([]ekstypes.LogSetup{
			{Enabled: new(true), Types: logged}, {Enabled: new(false), Types: without(ekstypes.LogType("").Values(), logged...)},
		}, func(setup ekstypes.LogSetup) bool { return len(setup.Types) == 0 })},
	}
	if c.SecretsKey != "" {
		out.EncryptionConfig = []ekstypes.EncryptionConfig{{Provider: &ekstypes.Provider{KeyArn: new(c.SecretsKey)}, Resources: []string{"secrets"}}}
	}
	return &eks.DescribeClusterOutput{Cluster: out}, nil
}

func describeNodeGroup(r *request, c *eksCluster, in *eks.DescribeNodegroupInput) (*eks.DescribeNodegroupOutput, error) {
	at := slices.IndexFunc(c.NodeGroups, func(g NodeGroup) bool { return g.Name == value(in.NodegroupName) })
	if at < 0 {
		return nil, refuse("ResourceNotFoundException", "No node group found for name: %s.", value(in.NodegroupName))
	}
	g := c.NodeGroups[at]
	id := digest(c.Sequence, g.Name)[:12]
	out := &ekstypes.Nodegroup{
		ClusterName: new(c.ID), NodegroupName: &g.Name, NodegroupArn: new(r.arn("eks", "nodegroup/"+c.ID+"/"+g.Name+"/"+id)),
		Status: ekstypes.NodegroupStatusCreating, CreatedAt: new(c.Created), CapacityType: ekstypes.CapacityTypesOnDemand,
		ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(min(g.Size, 1)), MaxSize: new(g.Size + 1), DesiredSize: &g.Size},
		Subnets:       []string{c.Subnet}, NodeRole: new(iamARN("role", "/", c.ID+"-nodes")),
	}
	if g.Creating {
		return &eks.DescribeNodegroupOutput{Nodegroup: out}, nil
	}
	out.Status, out.AmiType, out.ReleaseVersion = ekstypes.NodegroupStatusActive, ekstypes.AMITypesAl2023X8664Standard, new(eksVersion+".0")
	out.DiskSize, out.InstanceTypes, out.Labels = new(int32(imageSizeGiB)), []string{eksNodeType}, maps.Clone(g.Labels)
	out.Health, out.UpdateConfig = &ekstypes.NodegroupHealth{}, &ekstypes.NodegroupUpdateConfig{MaxUnavailable: new(int32(1))}
	out.Resources = &ekstypes.NodegroupResources{AutoScalingGroups: []ekstypes.AutoScalingGroup{{Name: new("eks-" + g.Name + "-" + id)}}}
	if g.SSHKey != "" {
		out.RemoteAccess = &ekstypes.RemoteAccessConfig{Ec2SshKey: &g.SSHKey}
	}
	return &eks.DescribeNodegroupOutput{Nodegroup: out}, nil
}
