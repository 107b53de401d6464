package setup

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
)

// InstanceTrust returns the policy that lets EC2 instances assume a role.
func InstanceTrust() string { return encode(trustEC2) }

// SamePolicy reports whether two documents differ only in layout.
func SamePolicy(a, b string) bool { return sameJSON(a, b) }

// ClusterPolicy returns the policy of one cluster's machines with a role, "control-plane" or "node".
// Unlike the shared roles, it opens no other cluster's user data.
func ClusterPolicy(owner aws.Owner, machineRole string, pullImages bool) string {
	statements := slices.DeleteFunc(instanceStatements(machineRole), func(s statement) bool { return s.Sid == "PullImages" && !pullImages })
	for _, s := range statements {
		if s.Sid == "ReadOwnUserData" {
			s.Condition["StringEquals"]["aws:ResourceTag/"+aws.ClusterTag] = []string{owner.Namespace + "/" + owner.Name}
		}
	}
	if machineRole == "control-plane" {
		statements = append(statements, addOnStatements...)
	}
	return encode(policyOf(statements...))
}
