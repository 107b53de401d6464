package eksfacts

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
)

// eksPage is the most that EKS's lists accept.
const eksPage int32 = 100

// ClusterNames lists the region's clusters.
func (r *Reader) ClusterNames(ctx context.Context) ([]string, error) {
	return allNames(ctx, eks.NewListClustersPaginator(r.eks, &eks.ListClustersInput{MaxResults: new(eksPage)}),
		func(page *eks.ListClustersOutput) []string { return page.Clusters })
}

// Cluster returns what a cluster's own description holds.
func (r *Reader) Cluster(ctx context.Context, name string) (inventoryv1.EKSCluster, error) {
	out, err := r.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	if err != nil {
		return inventoryv1.EKSCluster{}, plain(err)
	}
	in := out.Cluster
	if in == nil {
		return inventoryv1.EKSCluster{}, lacking("DescribeCluster", "the cluster")
	}
	return inventoryv1.EKSCluster{
		Name: name, Region: r.account.Region(), ID: present(in.Id), ARN: present(in.Arn), Status: string(in.Status), CreatedAt: timeText(in.CreatedAt),
		KubernetesVersion: present(in.Version), PlatformVersion: present(in.PlatformVersion), Endpoint: present(in.Endpoint), RoleARN: present(in.RoleArn),
		Certificate: present(present(in.CertificateAuthority).Data), OIDCProvider: present(present(present(in.Identity).Oidc).Issuer),
		Tags: in.Tags, Networking: networkingFrom(in), Logging: loggingFrom(in.Logging),
		EncryptionConfig: each(in.EncryptionConfig, func(c ekstypes.EncryptionConfig) inventoryv1.EncryptionConfig {
			return inventoryv1.EncryptionConfig{KeyARN: present(present(c.Provider).KeyArn), Resources: sorted(c.Resources)} //nolint:staticcheck // Policies still read it.
		}),
	}, nil
}

func networkingFrom(in *ekstypes.Cluster) *inventoryv1.Networking {
	if in.KubernetesNetworkConfig == nil && in.ResourcesVpcConfig == nil {
		return nil
	}
	services := present(in.KubernetesNetworkConfig)
	out := &inventoryv1.Networking{
		IPFamily: string(services.IpFamily), ServiceIPv4CIDR: present(services.ServiceIpv4Cidr), ServiceIPv6CIDR: present(services.ServiceIpv6Cidr),
	}
	if vpc := in.ResourcesVpcConfig; vpc != nil {
		out.VPC = &inventoryv1.VPC{
			VPCID: present(vpc.VpcId), SubnetIDs: sorted(vpc.SubnetIds), SecurityGroupIDs: sorted(vpc.SecurityGroupIds),
			ClusterSecurityGroupID: present(vpc.ClusterSecurityGroupId), PublicAccessCIDRs: sorted(vpc.PublicAccessCidrs),
		}
		// The SDK reads an absent flag as false. No cluster has both off, so that means unknown.
		if vpc.EndpointPrivateAccess || vpc.EndpointPublicAccess {
			out.VPC.EndpointPrivateAccess, out.VPC.EndpointPublicAccess = &vpc.EndpointPrivateAccess, &vpc.EndpointPublicAccess
		}
	}
	return out
}

func loggingFrom(in *ekstypes.Logging) *inventoryv1.Logging {
	on := map[ekstypes.LogType]*bool{}
	for _, setup := range present(in).ClusterLogging {
		for _, log := range setup.Types {
			on[log] = setup.Enabled
		}
	}
	if len(on) == 0 {
		return nil
	}
	return &inventoryv1.Logging{
		APIServer: on[ekstypes.LogTypeApi], Audit: on[ekstypes.LogTypeAudit], Authenticator: on[ekstypes.LogTypeAuthenticator],
		ControllerManager: on[ekstypes.LogTypeControllerManager], Scheduler: on[ekstypes.LogTypeScheduler],
	}
}

// Addons lists a cluster's add-ons.
func (r *Reader) Addons(ctx context.Context, cluster string) ([]string, error) {
	return allNames(ctx, eks.NewListAddonsPaginator(r.eks, &eks.ListAddonsInput{ClusterName: &cluster, MaxResults: new(eksPage)}),
		func(page *eks.ListAddonsOutput) []string { return page.Addons })
}

// FargateProfiles lists a cluster's Fargate profiles.
func (r *Reader) FargateProfiles(ctx context.Context, cluster string) ([]string, error) {
	return allNames(ctx, eks.NewListFargateProfilesPaginator(r.eks, &eks.ListFargateProfilesInput{ClusterName: &cluster, MaxResults: new(eksPage)}),
		func(page *eks.ListFargateProfilesOutput) []string { return page.FargateProfileNames })
}

// IdentityProviders lists a cluster's identity provider configurations.
func (r *Reader) IdentityProviders(ctx context.Context, cluster string) ([]string, error) {
	pages := eks.NewListIdentityProviderConfigsPaginator(r.eks, &eks.ListIdentityProviderConfigsInput{ClusterName: &cluster, MaxResults: new(eksPage)})
	return allNames(ctx, pages, func(page *eks.ListIdentityProviderConfigsOutput) []string {
		return each(page.IdentityProviderConfigs, func(c ekstypes.IdentityProviderConfig) string { return present(c.Name) })
	})
}

// HasFlowLogs says whether a VPC has an active flow log.
func (r *Reader) HasFlowLogs(ctx context.Context, vpc string) (bool, error) {
	pages := ec2.NewDescribeFlowLogsPaginator(r.ec2, &ec2.DescribeFlowLogsInput{Filter: []ec2types.Filter{filter("resource-id", vpc)}, MaxResults: new(ec2Page)})
	states, err := allPages(ctx, pages, func(page *ec2.DescribeFlowLogsOutput) []string {
		return each(page.FlowLogs, func(log ec2types.FlowLog) string { return present(log.FlowLogStatus) })
	})
	active := slices.Contains(states, "ACTIVE")
	if !active && slices.Contains(states, "") {
		return false, lacking("DescribeFlowLogs", "a flow log's status")
	}
	return active, err
}
