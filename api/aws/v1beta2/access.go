package v1beta2

import "slices"

// OwnProfilePrefix starts the name of every instance profile that an AWSCluster makes.
const OwnProfilePrefix = "bulkhead."

// InstanceProfile is a profile, with a role of the same name, that is made for the cluster and deleted with it.
type InstanceProfile struct {
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^bulkhead\.[\w+=,.@-]+$`
	Name string `json:"name"`
	// Role decides what the profile may do: a node reads its own user data, and a control plane also runs the cloud's add-ons.
	// +kubebuilder:validation:Enum=control-plane;node
	Role string `json:"role"`
	// PullImages lets instances pull from ECR.
	PullImages bool `json:"pullImages,omitempty"`
	// AdditionalPolicy is a further inline policy document.
	AdditionalPolicy string `json:"additionalPolicy,omitempty"`
	// PolicyARNs are managed policies to attach.
	PolicyARNs []string `json:"policyARNs,omitempty"`
	// PermissionsBoundary is the ARN of a managed policy.
	PermissionsBoundary string `json:"permissionsBoundary,omitempty"`
}

// MakesProfile reports whether the cluster makes the named instance profile.
func (s AWSClusterSpec) MakesProfile(name string) bool {
	return slices.ContainsFunc(s.InstanceProfiles, func(p InstanceProfile) bool { return p.Name == name })
}

// APIRecord is a Route 53 record that leads to the API's load balancer, and is deleted with the cluster.
type APIRecord struct {
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9-]+(\.[a-z0-9-]+)+$`
	Name string `json:"name"`
	// Zone is a hosted zone's id or name. Without it, the zone is the one nearest to Name, and there is no record if the account has none.
	Zone string `json:"zone,omitempty"`
	// Private picks a private zone instead of a public one.
	Private bool `json:"private,omitempty"`
}
