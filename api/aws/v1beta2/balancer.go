package v1beta2

// LoadBalancerType is a kind of load balancer.
type LoadBalancerType string

// The kinds of load balancer. "elb" is another name for "classic".
const (
	LoadBalancerTypeClassic  LoadBalancerType = "classic"
	LoadBalancerTypeELB      LoadBalancerType = "elb"
	LoadBalancerTypeALB      LoadBalancerType = "alb"
	LoadBalancerTypeNLB      LoadBalancerType = "nlb"
	LoadBalancerTypeDisabled LoadBalancerType = "disabled"
)

// The schemes of a load balancer.
const (
	SchemeInternetFacing = "internet-facing"
	SchemeInternal       = "internal"
)

// AWSLoadBalancerSpec is the load balancer in front of the API servers.
type AWSLoadBalancerSpec struct {
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([A-Za-z0-9]{0,31}|[-A-Za-z0-9]{0,30}[A-Za-z0-9])$`
	Name string `json:"name,omitempty"`
	// +kubebuilder:default=classic
	// +kubebuilder:validation:Enum=classic;elb;alb;nlb;disabled
	LoadBalancerType LoadBalancerType `json:"loadBalancerType,omitempty"`
	// +kubebuilder:default=internet-facing
	// +kubebuilder:validation:Enum=internet-facing;internal
	Scheme                 string `json:"scheme,omitempty"`
	CrossZoneLoadBalancing bool   `json:"crossZoneLoadBalancing,omitempty"`
	// Subnets replaces the default of one subnet in each zone.
	Subnets []string `json:"subnets,omitempty"`
	// +kubebuilder:validation:Enum=TCP;SSL;HTTP;HTTPS;TLS;UDP
	HealthCheckProtocol      string             `json:"healthCheckProtocol,omitempty"`
	HealthCheck              *HealthCheckTiming `json:"healthCheck,omitempty"`
	AdditionalSecurityGroups []string           `json:"additionalSecurityGroups,omitempty"`
	// +listType=map
	// +listMapKey=port
	AdditionalListeners []AdditionalListener `json:"additionalListeners,omitempty"`
	// IngressRules replaces the default of opening the API port to everywhere.
	IngressRules        []IngressRule `json:"ingressRules,omitempty"`
	DisableHostsRewrite bool          `json:"disableHostsRewrite,omitempty"`
	PreserveClientIP    bool          `json:"preserveClientIP,omitempty"`
	// +kubebuilder:validation:Enum=ipv4;ipv6
	TargetGroupIPType string `json:"targetGroupIPType,omitempty"`
	// +kubebuilder:validation:Enum=None;Enabled
	DNSResolutionCheck string `json:"dnsResolutionCheck,omitempty"`
	// AdmitPublicMachines opens the API port to each machine's own public address, beside IngressRules. It is Bulkhead's own field.
	AdmitPublicMachines bool `json:"admitPublicMachines,omitempty"`
}

// HealthCheckTiming says how soon a target counts as healthy or unhealthy.
type HealthCheckTiming struct {
	// +kubebuilder:validation:Minimum=5
	// +kubebuilder:validation:Maximum=300
	IntervalSeconds int64 `json:"intervalSeconds,omitempty"`
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=120
	TimeoutSeconds int64 `json:"timeoutSeconds,omitempty"`
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=10
	ThresholdCount int64 `json:"thresholdCount,omitempty"`
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=10
	UnhealthyThresholdCount int64 `json:"unhealthyThresholdCount,omitempty"`
}

// AdditionalListener forwards one more port to the control plane.
type AdditionalListener struct {
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int64 `json:"port"`
	// +kubebuilder:default=TCP
	// +kubebuilder:validation:Enum=TCP
	Protocol    string               `json:"protocol,omitempty"`
	HealthCheck *ListenerHealthCheck `json:"healthCheck,omitempty"`
	// +kubebuilder:validation:Enum=ipv4;ipv6
	TargetGroupIPType string `json:"targetGroupIPType,omitempty"`
}

// ListenerHealthCheck is the health check of an additional listener.
type ListenerHealthCheck struct {
	// +kubebuilder:validation:Enum=TCP;HTTP;HTTPS
	Protocol          string `json:"protocol,omitempty"`
	Port              string `json:"port,omitempty"`
	Path              string `json:"path,omitempty"`
	HealthCheckTiming `json:",inline"`
}

// LoadBalancer is a load balancer that exists.
type LoadBalancer struct {
	Name    string `json:"name,omitempty"`
	ARN     string `json:"arn,omitempty"`
	DNSName string `json:"dnsName,omitempty"`
	Scheme  string `json:"scheme,omitempty"`
	// +kubebuilder:validation:Enum=classic;elb;alb;nlb
	LoadBalancerType  LoadBalancerType `json:"loadBalancerType,omitempty"`
	AvailabilityZones []string         `json:"availabilityZones,omitempty"`
	SubnetIDs         []string         `json:"subnetIds,omitempty"`
	SecurityGroupIDs  []string         `json:"securityGroupIds,omitempty"`
	// TargetGroups are what control-plane machines register with. A classic balancer has none.
	TargetGroups []TargetGroup `json:"targetGroups,omitempty"`
}

// TargetGroup is where one listener of a network load balancer forwards to.
type TargetGroup struct {
	ARN  string `json:"arn"`
	Port int32  `json:"port"`
}
