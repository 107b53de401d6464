package eksfacts

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
)

const (
	// ec2Page is the most that EC2's lists accept, and smallEC2Page the most for launch templates and a filter's values.
	ec2Page      int32 = 1000
	smallEC2Page int32 = 200

	nodeGroupTag = "eks:nodegroup-name"
)

// clusterTags are the tags in which EKS and Karpenter name an instance's cluster.
var clusterTags = []string{"aws:eks:cluster-name", "eks:cluster-name", "eks:eks-cluster-name"}

// Node is an instance that is tagged for some cluster, or one that a node group's template would launch.
type Node struct {
	ID, Reservation, VPC string
	Image, Type          string
	Facts                inventoryv1.Instance
	tags                 map[string]string
}

// NodeGroup names the managed group that the node is in, if any.
func (n Node) NodeGroup() string { return n.tags[nodeGroupTag] }

// In says whether the node belongs to a cluster. vpc is the cluster's, or empty if that is unknown.
func (n Node) In(cluster, vpc string) bool {
	if slices.ContainsFunc(clusterTags, func(key string) bool { return n.tags[key] == cluster }) {
		return true
	}
	// Self-managed nodes may have only this tag, but so do those of a namesake that is not on EKS.
	_, tagged := n.tags[aws.CloudTag(cluster)]
	return tagged && (vpc == "" || n.VPC == "" || n.VPC == vpc)
}

func filter(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: values}
}

func tagsFrom(tags []ec2types.Tag) map[string]string {
	byKey := make(map[string]string, len(tags))
	for _, tag := range tags {
		byKey[present(tag.Key)] = present(tag.Value)
	}
	return byKey
}

// Nodes returns the instances of all the region's clusters, from a read at most maxAge old.
func (r *Reader) Nodes(ctx context.Context, maxAge time.Duration) ([]Node, error) {
	return r.nodes.get(ctx, maxAge)
}

func (r *Reader) readNodes(ctx context.Context) ([]Node, error) {
	pages := ec2.NewDescribeInstancesPaginator(r.ec2, &ec2.DescribeInstancesInput{MaxResults: new(ec2Page), Filters: []ec2types.Filter{
		filter("tag-key", append([]string{aws.CloudTag("*")}, clusterTags...)...),
		filter("instance-state-name", "pending", "running", "stopping", "stopped"),
	}})
	nodes, err := allPages(ctx, pages, func(page *ec2.DescribeInstancesOutput) (nodes []Node) {
		for _, reservation := range page.Reservations {
			for _, in := range reservation.Instances {
				nodes = append(nodes, Node{
					ID: present(in.InstanceId), Reservation: present(reservation.ReservationId), VPC: present(in.VpcId),
					Image: present(in.ImageId), Type: string(in.InstanceType), tags: tagsFrom(in.Tags),
					Facts: inventoryv1.Instance{HTTPPutResponseHopLimit: present(in.MetadataOptions).HttpPutResponseHopLimit, PublicDNSName: present(in.PublicDnsName)},
				})
			}
		}
		return nodes
	})
	if slices.ContainsFunc(nodes, func(n Node) bool { return len(n.tags) == 0 }) {
		// It matched by a tag, so it is some cluster's. Leaving it out could hide it from a policy.
		return nil, lacking("DescribeInstances", "an instance's tags")
	}
	slices.SortStableFunc(nodes, func(a, b Node) int { return cmp.Or(cmp.Compare(a.Reservation, b.Reservation), cmp.Compare(a.ID, b.ID)) })
	return nodes, err
}

// NextNodes returns what each of the region's node groups would launch, from a read at most maxAge old.
// EKS keeps a tagged launch template of its own for every group, and two lists cover them all.
func (r *Reader) NextNodes(ctx context.Context, maxAge time.Duration) ([]Node, error) {
	return r.templates.get(ctx, maxAge)
}

func (r *Reader) readTemplates(ctx context.Context) ([]Node, error) {
	tagged := &ec2.DescribeLaunchTemplatesInput{MaxResults: new(smallEC2Page), Filters: []ec2types.Filter{filter("tag-key", nodeGroupTag)}}
	templates, err := allPages(ctx, ec2.NewDescribeLaunchTemplatesPaginator(r.ec2, tagged),
		func(page *ec2.DescribeLaunchTemplatesOutput) []ec2types.LaunchTemplate { return page.LaunchTemplates })
	if len(templates) == 0 {
		return nil, err
	}
	latest := &ec2.DescribeLaunchTemplateVersionsInput{MaxResults: new(smallEC2Page), Versions: []string{"$Latest"}}
	versions, err := allPages(ctx, ec2.NewDescribeLaunchTemplateVersionsPaginator(r.ec2, latest),
		func(page *ec2.DescribeLaunchTemplateVersionsOutput) []ec2types.LaunchTemplateVersion {
			return page.LaunchTemplateVersions
		})
	if err != nil {
		return nil, err
	}
	data := map[string]*ec2types.ResponseLaunchTemplateData{}
	for _, version := range versions {
		if version.LaunchTemplateId != nil {
			data[*version.LaunchTemplateId] = version.LaunchTemplateData
		}
	}
	return each(templates, func(template ec2types.LaunchTemplate) Node {
		launches := present(data[present(template.LaunchTemplateId)])
		return Node{Image: present(launches.ImageId), Type: string(launches.InstanceType), tags: tagsFrom(template.Tags)}
	}), nil
}

// Images describes images by id. One that has been deregistered, or is no longer shared, is left out.
func (r *Reader) Images(ctx context.Context, ids []string) (map[string]inventoryv1.MachineImage, error) {
	images := map[string]inventoryv1.MachineImage{}
	for batch := range slices.Chunk(sorted(ids), int(smallEC2Page)) {
		// By filter, so that one missing image does not fail the rest. A filter hides deprecated images unless told.
		pages := ec2.NewDescribeImagesPaginator(r.ec2, &ec2.DescribeImagesInput{
			Filters: []ec2types.Filter{filter("image-id", batch...)}, IncludeDeprecated: new(true), IncludeDisabled: new(true), MaxResults: new(ec2Page),
		})
		found, err := allPages(ctx, pages, func(page *ec2.DescribeImagesOutput) []ec2types.Image { return page.Images })
		if err != nil {
			return nil, err
		}
		for _, in := range found {
			images[present(in.ImageId)] = inventoryv1.MachineImage{
				ID: present(in.ImageId), Name: present(in.Name), Location: present(in.ImageLocation), Type: string(in.ImageType),
				Architecture: string(in.Architecture), Public: in.Public, PlatformDetails: present(in.PlatformDetails), OwnerID: present(in.OwnerId),
				State: string(in.State), CreationTime: present(in.CreationDate), DeprecationTime: present(in.DeprecationTime),
			}
		}
	}
	return images, nil
}
