package machine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const (
	instanceReady       = "InstanceReady"
	securityGroupsReady = "SecurityGroupsReady"
)

func setReady(infra *awsv1.AWSMachine, ready bool, reason, message string) {
	guard.SetCondition(infra, clusterv1.ReadyCondition, ready, reason, message)
	infra.Status.ObservedGeneration = infra.Generation
}

func isReady(infra *awsv1.AWSMachine) bool {
	return infra.Status.ObservedGeneration == infra.Generation && guard.IsTrue(infra, clusterv1.ReadyCondition)
}

func recordIDs(infra *awsv1.AWSMachine, instance *aws.Instance) {
	if instance == nil {
		return
	}
	infra.Spec.InstanceID = instance.ID
	if instance.Zone != "" {
		infra.Spec.ProviderID = "aws:///" + instance.Zone + "/" + instance.ID
	}
}

// reportInstance sets InstanceReady, and marks the machine as lost once there is proof.
func reportInstance(s subject, seen sighting, now time.Time) {
	infra, instance := s.infra, seen.instance
	status := &infra.Status
	switch {
	case infra.Lost() != "":
		if instance != nil && instance.Ended() {
			status.InstanceState = instance.State
		}
		return
	case instance == nil:
		reportMissing(s, now)
		return
	}
	status.InstanceState = instance.State
	status.FailureDomain = cmp.Or(instance.Zone, status.FailureDomain)
	status.Interruptible = status.Interruptible || instance.Spot
	because := ""
	if instance.StateReason != "" {
		because = " (" + instance.StateReason + ")"
	}
	switch {
	case instance.Ended():
		markLost(infra, "InstanceTerminated", fmt.Sprintf("instance %s was terminated%s", instance.ID, because))
	case instance.State == aws.InstanceRunning && infra.Spec.ProviderID != "":
		status.Ready, status.Addresses = true, addressesOf(*instance)
		guard.SetCondition(infra, instanceReady, true, clusterv1.ReadyReason, "")
	case instance.State == aws.InstanceStopped:
		guard.SetCondition(infra, instanceReady, false, "InstanceStopped", fmt.Sprintf("instance %s is stopped%s; start it, or delete the Machine", instance.ID, because))
	default:
		guard.SetCondition(infra, instanceReady, false, "InstanceNotReady", fmt.Sprintf("instance %s is %s", instance.ID, cmp.Or(instance.State, "not fully described yet")))
	}
}

// reportMissing counts an instance as gone only when it is too old for reads to be
// lagging, and has stayed away. The condition's transition time says since when.
func reportMissing(s subject, now time.Time) {
	id := s.instanceID()
	guard.SetConditionStatus(s.infra, instanceReady, metav1.ConditionUnknown, "InstanceNotFound", "EC2 does not show instance "+id+"; looking again")
	missingSince := meta.FindStatusCondition(s.infra.Status.Conditions, instanceReady).LastTransitionTime.Time
	launchedAt := cmp.Or(s.journal[instanceKey].At, guard.CreatedAt(s.infra))
	if now.Sub(launchedAt) > plan.MaxReadLag+plan.Patience && now.Sub(missingSince) > plan.Patience {
		s.infra.Status.InstanceState = aws.InstanceTerminated
		markLost(s.infra, "InstanceNotFound", "instance "+id+" no longer exists")
	}
}

func markLost(infra *awsv1.AWSMachine, reason, message string) {
	infra.Status.FailureReason, infra.Status.FailureMessage = reason, message
	guard.SetCondition(infra, instanceReady, false, reason, message)
}

func addressesOf(instance aws.Instance) []clusterv1.MachineAddress {
	return slices.DeleteFunc([]clusterv1.MachineAddress{
		{Type: clusterv1.MachineInternalDNS, Address: instance.PrivateDNS},
		{Type: clusterv1.MachineInternalIP, Address: instance.PrivateIP},
		{Type: clusterv1.MachineExternalDNS, Address: instance.PublicDNS},
		{Type: clusterv1.MachineExternalIP, Address: instance.PublicIP},
	}, func(address clusterv1.MachineAddress) bool { return address.Address == "" })
}

// reportUpkeep sums the pass up in Ready. A filter that matches nothing shows as trouble,
// but leaves the machine ready: its node works, and a rollout must not hang on it.
func reportUpkeep(p *pass, seen observation, pending string, err error) {
	infra, groups := p.Object, seen.groups
	switch {
	case !seen.alive():
	case len(groups.invalid) > 0:
		guard.SetCondition(infra, securityGroupsReady, false, "InvalidSecurityGroup", slices.Concat(groups.invalid, groups.unmatched).String())
	case len(groups.unmatched) > 0:
		const reason = "FilterMatchesNothing"
		guard.SetCondition(infra, securityGroupsReady, false, reason, groups.unmatched.String())
		p.Inherit("", metav1.Condition{Type: guard.Retrying, Reason: reason, Message: groups.unmatched.String()})
	case err != nil && !slices.Equal(seen.instance.Groups, groups.ids):
		guard.SetCondition(infra, securityGroupsReady, false, "SecurityGroupsFailed", "the security groups could not be changed")
	default:
		guard.SetCondition(infra, securityGroupsReady, true, clusterv1.ReadyReason, "")
	}
	instance := meta.FindStatusCondition(infra.Status.Conditions, instanceReady)
	switch {
	case infra.Lost() != "":
		setReady(infra, false, cmp.Or(infra.Status.FailureReason, clusterv1.NotReadyReason), infra.Lost())
	case instance.Status != metav1.ConditionTrue:
		setReady(infra, false, instance.Reason, instance.Message)
	case err != nil:
		setReady(infra, false, "UpdateFailed", "the instance runs, but not all of its settings are in place")
	case pending != "":
		setReady(infra, false, "Updating", pending)
	default:
		setReady(infra, true, clusterv1.ReadyReason, groups.unmatched.String())
	}
}
