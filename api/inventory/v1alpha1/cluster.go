package v1alpha1

// EKSCluster is what is known of a cluster. Name and Region repeat the spec.
type EKSCluster struct {
	Name                    string             `json:"name"`
	Region                  string             `json:"region"`
	ID                      string             `json:"id,omitempty"`
	ARN                     string             `json:"arn,omitempty"`
	Status                  string             `json:"status,omitempty"`
	CreatedAt               string             `json:"createdAt,omitempty"`
	KubernetesVersion       string             `json:"kubernetesVersion,omitempty"`
	PlatformVersion         string             `json:"platformVersion,omitempty"`
	Endpoint                string             `json:"endpoint,omitempty"`
	Certificate             string             `json:"certificate,omitempty"`
	RoleARN                 string             `json:"roleArn,omitempty"`
	OIDCProvider            string             `json:"oidcProvider,omitempty"`
	Tags                    map[string]string  `json:"tags,omitempty"`
	Networking              *Networking        `json:"networking,omitempty"`
	Logging                 *Logging           `json:"logging,omitempty"`
	EncryptionConfig        []EncryptionConfig `json:"encryptionConfig,omitempty"`
	Addons                  []string           `json:"addons,omitempty"`
	IdentityProviderConfigs []string           `json:"identityProviderConfigs,omitempty"`
	Compute                 *Compute           `json:"compute,omitempty"`
}

// Networking is a cluster's network.
type Networking struct {
	IPFamily        string `json:"ipFamily,omitempty"`
	ServiceIPv4CIDR string `json:"serviceIPv4CIDR,omitempty"`
	ServiceIPv6CIDR string `json:"serviceIPv6CIDR,omitempty"`
	VPC             *VPC   `json:"vpc,omitempty"`
}

// VPC is a cluster's place in its VPC.
type VPC struct {
	VPCID                  string   `json:"vpcID,omitempty"`
	SubnetIDs              []string `json:"subnetIDs,omitempty"`
	SecurityGroupIDs       []string `json:"securityGroupIDs,omitempty"`
	ClusterSecurityGroupID string   `json:"clusterSecurityGroupID,omitempty"`
	EndpointPrivateAccess  *bool    `json:"endpointPrivateAccess,omitempty"`
	EndpointPublicAccess   *bool    `json:"endpointPublicAccess,omitempty"`
	PublicAccessCIDRs      []string `json:"publicAccessCIDRs,omitempty"`
	// FlowLogsEnabled is true if the VPC as a whole has an active flow log.
	FlowLogsEnabled *bool `json:"flowLogsEnabled,omitempty"`
}

// Logging says which control-plane logs are on.
type Logging struct {
	APIServer         *bool `json:"apiServer,omitempty"`
	Audit             *bool `json:"audit,omitempty"`
	Authenticator     *bool `json:"authenticator,omitempty"`
	ControllerManager *bool `json:"controllerManager,omitempty"`
	Scheduler         *bool `json:"scheduler,omitempty"`
}

// EncryptionConfig is a key and the resources that it encrypts.
type EncryptionConfig struct {
	KeyARN    string   `json:"keyARN,omitempty"`
	Resources []string `json:"resources,omitempty"`
}

// Compute is where a cluster's pods run.
type Compute struct {
	NodeGroups      []NodeGroup   `json:"nodeGroups,omitempty"`
	FargateProfiles []string      `json:"fargateProfiles,omitempty"`
	Reservations    []Reservation `json:"reservations,omitempty"`
}

// Reservation holds the instances of one launch.
type Reservation struct {
	Instances []Instance `json:"instances,omitempty"`
}

// Instance is one of a cluster's EC2 instances.
type Instance struct {
	HTTPPutResponseHopLimit *int32 `json:"httpPutResponseHopLimit,omitempty"`
	PublicDNSName           string `json:"publicDnsName,omitempty"`
}
