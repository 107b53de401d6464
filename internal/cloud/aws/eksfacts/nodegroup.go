package eksfacts

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
)

// NodeGroupNames lists a cluster's managed node groups.
func (r *Reader) NodeGroupNames(ctx context.Context, cluster string) ([]string, error) {
	return allNames(ctx, eks.NewListNodegroupsPaginator(r.eks, &eks.ListNodegroupsInput{ClusterName: &cluster, MaxResults: new(eksPage)}),
		func(page *eks.ListNodegroupsOutput) []string { return page.Nodegroups })
}

// NodeGroup describes one group, without its image.
func (r *Reader) NodeGroup(ctx context.Context, cluster, name string) (inventoryv1.NodeGroup, error) {
	out, err := r.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &name})
	if err != nil {
		return inventoryv1.NodeGroup{}, plain(err)
	}
	if out.Nodegroup == nil {
		return inventoryv1.NodeGroup{}, lacking("DescribeNodegroup", "the node group")
	}
	return nodeGroupFrom(name, out.Nodegroup), nil
}

func nodeGroupFrom(name string, in *ekstypes.Nodegroup) inventoryv1.NodeGroup {
	out := inventoryv1.NodeGroup{
		Name: name, NodeGroupARN: present(in.NodegroupArn), Status: string(in.Status), CreatedAt: timeText(in.CreatedAt),
		AMIType: string(in.AmiType), AMIReleaseVersion: present(in.ReleaseVersion), CapacityType: string(in.CapacityType), DiskSize: in.DiskSize,
		NodeRole: present(in.NodeRole), Subnets: sorted(in.Subnets), Labels: in.Labels, Tags: in.Tags,
		Taints: each(in.Taints, func(t ekstypes.Taint) inventoryv1.Taint {
			return inventoryv1.Taint{Key: present(t.Key), Value: present(t.Value), Effect: string(t.Effect)}
		}),
		HealthIssues: each(present(in.Health).Issues, func(i ekstypes.Issue) inventoryv1.HealthIssue {
			return inventoryv1.HealthIssue{Code: string(i.Code), Message: present(i.Message), ResourceIDs: sorted(i.ResourceIds)}
		}),
	}
	if t := in.LaunchTemplate; t != nil {
		out.LaunchTemplate = &inventoryv1.LaunchTemplate{ID: present(t.Id), Name: present(t.Name), Version: present(t.Version)}
	}
	if a := in.RemoteAccess; a != nil {
		out.RemoteAccessConfig = &inventoryv1.RemoteAccess{EC2SSHKey: present(a.Ec2SshKey), SourceSecurityGroups: sorted(a.SourceSecurityGroups)}
	}
	if made := in.Resources; made != nil {
		out.Resources = &inventoryv1.NodeGroupResources{
			AutoScalingGroups:         sorted(each(made.AutoScalingGroups, func(g ekstypes.AutoScalingGroup) string { return present(g.Name) })),
			RemoteAccessSecurityGroup: present(made.RemoteAccessSecurityGroup),
		}
	}
	if s := in.ScalingConfig; s != nil {
		out.ScalingConfig = &inventoryv1.Scaling{MinSize: s.MinSize, MaxSize: s.MaxSize, DesiredSize: s.DesiredSize}
	}
	if u := in.UpdateConfig; u != nil {
		out.UpdateConfig = &inventoryv1.UpdateLimits{MaxUnavailable: u.MaxUnavailable, MaxUnavailablePercentage: u.MaxUnavailablePercentage}
	}
	return out
}
