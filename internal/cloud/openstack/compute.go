package openstack

// The kinds of Nova, Glance and Cinder.
var (
	Servers      = Kind[Server]{Noun: "server", service: nova, path: "servers", listPath: "servers/detail", one: "server", many: "servers"}
	Flavors      = Kind[Flavor]{Noun: "flavor", service: nova, path: "flavors", listPath: "flavors/detail", one: "flavor", many: "flavors"}
	KeyPairs     = Kind[KeyPair]{Noun: "key pair", service: nova, path: "os-keypairs", one: "keypair"}
	ServerGroups = Kind[Named]{Noun: "server group", service: nova, path: "os-server-groups", one: "server_group", many: "server_groups", byOffset: true}
	Zones        = Kind[Zone]{Noun: "availability zone", service: nova, path: "os-availability-zone", many: "availabilityZoneInfo"}
	Images       = Kind[Image]{Noun: "image", service: glance, path: "images", many: "images"}
	Volumes      = Kind[Volume]{Noun: "volume", service: Cinder, path: "volumes", listPath: "volumes/detail", one: "volume", many: "volumes"}
	VolumeTypes  = Kind[Named]{Noun: "volume type", service: Cinder, path: "types", one: "volume_type", many: "volume_types"}
)

const (
	// SchedulerHints is the field of a request for a server that holds its hints.
	SchedulerHints = "os:scheduler_hints"
	// MaxUserData is the most that Nova takes, after base64.
	MaxUserData = 65535
)

// Server is a Nova server. While it is being scheduled, most fields are empty.
type Server struct {
	Meta
	Status string `json:"status"`
	Task   string `json:"OS-EXT-STS:task_state"`
	Zone   string `json:"OS-EXT-AZ:availability_zone"`
	// LaunchedAt is empty if the server has never run.
	LaunchedAt string `json:"OS-SRV-USG:launched_at"`
	Fault      struct {
		Message string `json:"message"`
	} `json:"fault"`
}

// Gone reports whether the server is deleted, though Nova still shows it.
func (s Server) Gone() bool { return s.Status == "DELETED" || s.Status == "SOFT_DELETED" }

// Named is a resource of which only the id and name matter.
type Named struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// Common returns the id and name.
func (n Named) Common() Meta { return Meta{ID: n.ID, Name: n.Name} }

// Flavor is a size of server.
type Flavor struct {
	Named
	VCPUs   int64 `json:"vcpus"`
	RAMMiB  int64 `json:"ram"`
	DiskGiB int64 `json:"disk"`
}

// KeyPair is an SSH key. Its name serves as its id.
type KeyPair struct {
	Name string `json:"name"`
}

// Zone is an availability zone for servers.
type Zone struct {
	Name  string `json:"zoneName"`
	State struct {
		Available bool `json:"available"`
	} `json:"zoneState"`
}

// Image is a Glance image.
type Image struct {
	Named
	Status     string `json:"status"`
	MinDiskGiB int64  `json:"min_disk"`
	OS         string `json:"os_type"`
}

// Volume is a Cinder volume.
type Volume struct {
	Meta
	Status string `json:"status"`
}
