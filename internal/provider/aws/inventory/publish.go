package inventory

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws/eksfacts"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

const statusCreating = "CREATING"

type status = inventoryv1.AWSAdapterConfigStatus

func present[T any](part *T) (value T) {
	if part != nil {
		value = *part
	}
	return value
}

func vpcOf(cluster inventoryv1.EKSCluster) inventoryv1.VPC {
	return present(present(cluster.Networking).VPC)
}

// lastGood returns a copy of the previous status, unless that was about another cluster or account.
func lastGood(config *inventoryv1.AWSAdapterConfig, account string) status {
	cluster, known := present(config.Status.EKSCluster), present(config.Status.AccountData).ID
	if cluster.Name != config.Spec.Name || cluster.Region != config.Spec.Region || (known != account && known != "" && account != "") {
		return status{}
	}
	return *config.Status.DeepCopy()
}

// publish replaces the object's status with what was seen, laid over the last good values.
func publish(config *inventoryv1.AWSAdapterConfig, seen *observation, at time.Time) {
	now := new(metav1.NewTime(at).Rfc3339Copy())
	last := lastGood(config, seen.account)
	next := status{AccountData: last.AccountData, EKSCluster: last.EKSCluster, ECRRepositories: last.ECRRepositories}
	before := next.DeepCopy()
	if seen.unreachable == nil {
		was := present(last.AccountData)
		scanning := seen.scanning.or(eksfacts.Scanning{EC2: was.InspectorEnabledEC2, ECR: was.InspectorEnabledECR})
		next.AccountData = &inventoryv1.AccountData{ID: seen.account, InspectorEnabledEC2: scanning.EC2, InspectorEnabledECR: scanning.ECR}
		next.ECRRepositories = seen.repositories.or(last.ECRRepositories)
		next.EKSCluster = mergeCluster(present(last.EKSCluster), seen)
	} else if next.EKSCluster == nil {
		next.EKSCluster = &inventoryv1.EKSCluster{}
	}
	next.EKSCluster.Name, next.EKSCluster.Region = config.Spec.Name, config.Spec.Region

	unchanged := equality.Semantic.DeepEqual(before, &next)
	if next.LastUpdatedTimestamp = now; unchanged {
		next.LastUpdatedTimestamp = last.LastUpdatedTimestamp
	}
	next.StaleSections = staleSections(last, seen.failures())
	next.LastPollInfo = pollInfo(next.StaleSections, now)
	next.Conditions = config.Status.Conditions
	config.Status = *next.DeepCopy() // Parts of it are shared with other clusters.

	reason, message := verdict(config, seen)
	guard.SetCondition(config, inventoryv1.CompleteCondition, reason == inventoryv1.ReasonComplete, reason, message)
}

func mergeCluster(last inventoryv1.EKSCluster, seen *observation) *inventoryv1.EKSCluster {
	flowLogs := seen.flowLogs.or(vpcOf(last).FlowLogsEnabled)
	cluster := seen.cluster.or(last)
	if vpc := present(cluster.Networking).VPC; vpc != nil {
		vpc.FlowLogsEnabled = flowLogs
	}
	cluster.Addons = seen.addons.or(last.Addons)
	cluster.IdentityProviderConfigs = seen.providers.or(last.IdentityProviderConfigs)
	compute := present(last.Compute)
	compute.FargateProfiles = seen.fargate.or(compute.FargateProfiles)
	compute.NodeGroups = mergeGroups(compute.NodeGroups, seen)
	if seen.nodes.err == nil {
		compute.Reservations = reservations(seen.nodes.value)
	}
	cluster.Compute = &compute
	return &cluster
}

func mergeGroups(last []inventoryv1.NodeGroup, seen *observation) []inventoryv1.NodeGroup {
	if seen.groupNames.err != nil {
		return last
	}
	var groups []inventoryv1.NodeGroup
	for i, name := range seen.groupNames.value {
		if fault.IsNotFound(seen.groups[i].err) {
			continue
		}
		was := inventoryv1.NodeGroup{Name: name}
		if at := slices.IndexFunc(last, func(g inventoryv1.NodeGroup) bool { return g.Name == name }); at >= 0 {
			was = last[at]
		}
		group := seen.groups[i].or(was)
		group.AmazonMachineImage = nil
		if image, found := seen.images.value[name]; seen.images.err != nil {
			group.AmazonMachineImage = was.AmazonMachineImage
		} else if found {
			group.AmazonMachineImage = &image
		}
		groups = append(groups, group)
	}
	return groups
}

// reservations needs nodes in order of their reservation.
func reservations(nodes []eksfacts.Node) []inventoryv1.Reservation {
	var all []inventoryv1.Reservation
	for i, node := range nodes {
		if i == 0 || node.Reservation != nodes[i-1].Reservation {
			all = append(all, inventoryv1.Reservation{})
		}
		current := &all[len(all)-1]
		current.Instances = append(current.Instances, node.Facts)
	}
	return all
}

// staleSections dates each failed section from the last poll that read it, so that failing again changes nothing.
func staleSections(last status, failures []failure) []inventoryv1.StaleSection {
	var stale []inventoryv1.StaleSection
	for _, f := range failures {
		section := inventoryv1.StaleSection{Name: f.section, Error: f.err.Error(), LastReadTime: present(last.LastPollInfo).Timestamp}
		if at := slices.IndexFunc(last.StaleSections, func(s inventoryv1.StaleSection) bool { return s.Name == f.section }); at >= 0 {
			section.LastReadTime = last.StaleSections[at].LastReadTime
		}
		stale = append(stale, section)
	}
	return stale
}

func pollInfo(stale []inventoryv1.StaleSection, now *metav1.Time) *inventoryv1.PollInfo {
	if len(stale) == 0 {
		return &inventoryv1.PollInfo{Timestamp: now, Status: "success"}
	}
	names := make([]string, len(stale))
	for i, section := range stale {
		names[i] = section.Name
	}
	return &inventoryv1.PollInfo{
		Timestamp: now, Status: "failure",
		Failure: &inventoryv1.PollFailure{Message: "could not read " + strings.Join(names, ", "), Error: stale[0].Error},
	}
}

// verdict gives the reason and message of the Complete condition.
func verdict(config *inventoryv1.AWSAdapterConfig, seen *observation) (reason, message string) {
	cluster := config.Status.EKSCluster
	if failed := config.Status.LastPollInfo.Failure; fault.IsNotFound(seen.cluster.err) && seen.unreachable == nil {
		return inventoryv1.ReasonClusterNotFound, fmt.Sprintf("account %s has no EKS cluster %s in %s; check the name, the region and the credentials", seen.account, cluster.Name, cluster.Region)
	} else if failed != nil {
		return inventoryv1.ReasonReadFailed, failed.Message + ": " + failed.Error
	}
	if parts := creating(cluster); len(parts) > 0 {
		return inventoryv1.ReasonCreating, "still being created: " + strings.Join(parts, ", ")
	}
	var imageless []string
	for _, group := range cluster.Compute.NodeGroups {
		// A group that failed to start or is on its way out may really have no image.
		launchesNothing := group.AmazonMachineImage == nil && slices.Contains([]string{"CREATE_FAILED", "DELETING", "DELETE_FAILED"}, group.Status)
		if present(group.AmazonMachineImage).CreationTime == "" && !launchesNothing {
			imageless = append(imageless, group.Name)
		}
	}
	if len(imageless) > 0 {
		return inventoryv1.ReasonImageUnknown, "EC2 does not describe the image of node group " + strings.Join(imageless, ", ") + "; if it was deregistered, update the group"
	}
	return inventoryv1.ReasonComplete, ""
}

// creating names the parts of a cluster that AWS has yet to fill in.
func creating(cluster *inventoryv1.EKSCluster) []string {
	var parts []string
	if cluster.Status == statusCreating || cluster.Status == "PENDING" {
		parts = append(parts, "the cluster")
	}
	for _, group := range present(cluster.Compute).NodeGroups {
		if group.Status == statusCreating {
			parts = append(parts, "node group "+group.Name)
		}
	}
	return parts
}
