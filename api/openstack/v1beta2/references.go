package v1beta2

// IdentityReference names the credentials for a cloud.
type IdentityReference struct {
	// +kubebuilder:validation:Enum=Secret;ClusterIdentity
	Type string `json:"type,omitempty"`
	// Name is a Secret in the same namespace, with the keys clouds.yaml and, optionally, cacert.
	Name string `json:"name"`
	// CloudName is an entry of that clouds.yaml.
	CloudName string `json:"cloudName"`
	// Region overrides the entry's region, and becomes part of provider IDs.
	Region string `json:"region,omitempty"`
}

// Filter selects Neutron resources. A resource must match every field that is set.
type Filter struct {
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	ProjectID   string   `json:"projectID,omitempty"`
	Tags        []string `json:"tags,omitempty"`
	TagsAny     []string `json:"tagsAny,omitempty"`
	NotTags     []string `json:"notTags,omitempty"`
	NotTagsAny  []string `json:"notTagsAny,omitempty"`
}

// Reference names an existing network, router or security group, by id or by filter.
type Reference struct {
	ID     string `json:"id,omitempty"`
	Filter Filter `json:"filter,omitempty,omitzero"`
}

// SubnetFilter selects subnets.
type SubnetFilter struct {
	Filter          `json:",inline"`
	IPVersion       int32  `json:"ipVersion,omitempty"`
	GatewayIP       string `json:"gatewayIP,omitempty"`
	CIDR            string `json:"cidr,omitempty"`
	IPv6AddressMode string `json:"ipv6AddressMode,omitempty"`
	IPv6RAMode      string `json:"ipv6RAMode,omitempty"`
}

// SubnetReference names an existing subnet, by id or by filter.
type SubnetReference struct {
	ID     string       `json:"id,omitempty"`
	Filter SubnetFilter `json:"filter,omitempty,omitzero"`
}

// NameFilter selects by exact name.
type NameFilter struct {
	Name string `json:"name,omitempty"`
}

// NamedReference names a flavor or a server group, by id or by name.
type NamedReference struct {
	ID     string     `json:"id,omitempty"`
	Filter NameFilter `json:"filter,omitempty,omitzero"`
}

// ImageFilter selects images.
type ImageFilter struct {
	Name string   `json:"name,omitempty"`
	Tags []string `json:"tags,omitempty"`
}

// ImageReference names an image, by id or by a filter that matches exactly one.
type ImageReference struct {
	ID     string      `json:"id,omitempty"`
	Filter ImageFilter `json:"filter,omitempty,omitzero"`
	// ImageRef names an Image object of the OpenStack Resource Controller.
	ImageRef *NameFilter `json:"imageRef,omitempty"`
}
