package openstack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
)

// serverParts is what a server's spec refers to. Only the groups are resolved once the
// server exists, so that an image or a flavor may be retired while its servers run.
type serverParts struct {
	flavor      cloud.Flavor
	image       cloud.Image
	serverGroup string
	// ports has one entry for each of portsOf.
	ports    []portParts
	problems []error
	// blocked says that the problems rule out a launch.
	blocked bool
}

type portParts struct {
	// networkID is empty for the cluster's network.
	networkID string
	insecure  bool
	addresses []cloud.FixedIP
	groups    []string
}

// placement is where a server is to be launched.
type placement struct {
	zone     string
	zonePath *field.Path
}

// resolveServer looks up all that a launch needs, or only the security groups if launch is nil.
func resolveServer(ctx context.Context, account *cloud.Account, path *field.Path, spec *infrav1.MachineSpec, launch *placement) (serverParts, error) {
	r := &resolver{account: account}
	var parts serverParts
	common := r.groups(ctx, path.Child("securityGroups"), spec.SecurityGroups)
	for i, port := range portsOf(spec) {
		var resolved portParts
		if launch != nil {
			resolved = r.port(ctx, path.Child("ports").Index(i), port)
		}
		if resolved.groups = common; len(port.SecurityGroups) > 0 {
			resolved.groups = r.groups(ctx, path.Child("ports").Index(i).Child("securityGroups"), port.SecurityGroups)
		}
		parts.ports = append(parts.ports, resolved)
	}
	if launch != nil {
		parts.flavor = byName(ctx, r, cloud.Flavors, path.Child("flavor"), spec.Flavor)
		parts.image = r.image(ctx, path.Child("image"), spec.Image)
		if spec.ServerGroup != nil {
			parts.serverGroup = byName(ctx, r, cloud.ServerGroups, path.Child("serverGroup"), *spec.ServerGroup).ID
		}
		if spec.SSHKeyName != "" {
			byID(ctx, r, cloud.KeyPairs, path.Child("sshKeyName"), spec.SSHKeyName)
		}
		if launch.zone != "" {
			r.checkZone(launch.zonePath, launch.zone, r.zones(ctx))
		}
		r.checkVolumes(ctx, path, spec, parts.image)
	}
	parts.problems, parts.blocked = r.problems, r.blocked
	return parts, r.err
}

// groups takes every match of a filter. A filter with none is reported, and the rest still apply.
func (r *resolver) groups(ctx context.Context, path *field.Path, refs []infrav1.Reference) []string {
	var ids []string
	for i, ref := range refs {
		if ref.ID != "" {
			ids = append(ids, byID(ctx, r, cloud.SecurityGroups, path.Index(i).Child("id"), ref.ID).ID)
			continue
		}
		if asJSON(ref.Filter) == "{}" {
			r.refuse(path.Index(i), "the entry is empty; give an id or a filter")
			continue
		}
		// An administrator would otherwise match the "default" group of every project.
		ref.Filter.ProjectID = cmp.Or(ref.Filter.ProjectID, r.account.ProjectID())
		matches := search(ctx, r, cloud.SecurityGroups, filterQuery(ref.Filter))
		if len(matches) == 0 {
			r.note(&fieldProblem{path: path.Index(i).Child("filter"), minor: true,
				message: fmt.Sprintf("no security group matches %s; create one, or remove the entry", asJSON(refs[i].Filter))})
		}
		ids = append(ids, each(matches, idOf)...)
	}
	return distinct(ids)
}

func (r *resolver) port(ctx context.Context, path *field.Path, port infrav1.Port) portParts {
	var network cloud.Network
	if port.Network != nil {
		network = byReference(ctx, r, cloud.Networks, path.Child("network"), *port.Network)
	}
	var parts portParts
	for i, fixed := range port.FixedIPs {
		address := cloud.FixedIP{Address: fixed.IPAddress}
		if fixed.Subnet != nil {
			subnetPath := path.Child("fixedIPs").Index(i).Child("subnet")
			subnet := r.subnet(ctx, subnetPath, *fixed.Subnet, network.ID)
			if address.SubnetID = subnet.ID; network.ID == "" && subnet.ID != "" {
				network = byID(ctx, r, cloud.Networks, subnetPath, subnet.NetworkID)
			}
		}
		parts.addresses = append(parts.addresses, address)
	}
	parts.networkID, parts.insecure = network.ID, !ptr.Deref(network.PortSecurity, true)
	return parts
}

func (r *resolver) image(ctx context.Context, path *field.Path, ref infrav1.ImageReference) (image cloud.Image) {
	switch {
	case ref.ImageRef != nil:
		r.refuse(path.Child("imageRef"), "ORC images are not supported; remove imageRef, and set filter.name or id to a Glance image")
	case ref.ID != "":
		image = byID(ctx, r, cloud.Images, path.Child("id"), ref.ID)
	default:
		query := filterQuery(infrav1.Filter{Name: ref.Filter.Name})
		query["tag"] = ref.Filter.Tags
		if strings.Contains(ref.Filter.Name, ":") {
			// Glance reads what comes before a colon as an operator.
			query.Set("name", "eq:"+ref.Filter.Name)
		}
		matches := search(ctx, r, cloud.Images, query)
		if active := where(matches, func(image cloud.Image) bool { return image.Status == "active" }); len(active) > 0 {
			matches = active
		}
		image = only(r, cloud.Images, path.Child("filter"), ref.Filter, matches)
	}
	if image.ID != "" && image.Status != "active" {
		r.refuse(path, "image %s is %s; wait until it is active, or name another", label(image.Common()), image.Status)
	}
	return image
}

func (r *resolver) checkVolumes(ctx context.Context, path *field.Path, spec *infrav1.MachineSpec, image cloud.Image) {
	check := func(path *field.Path, volumeType string) {
		switch {
		case !r.account.Has(cloud.Cinder):
			r.refuse(path, "the cloud has no Cinder in this region; do without volumes")
		case volumeType != "":
			offered := search(ctx, r, cloud.VolumeTypes, nil)
			if !slices.ContainsFunc(offered, func(t cloud.Named) bool { return t.Name == volumeType || t.ID == volumeType }) {
				r.refuse(path.Child("type"), "the cloud has no volume type %q; choose from %s", volumeType, sample(offered))
			}
		}
	}
	if root := spec.RootVolume; root != nil {
		check(path.Child("rootVolume"), root.Type)
		if int64(root.SizeGiB) < image.MinDiskGiB {
			r.refuse(path.Child("rootVolume", "sizeGiB"), "the image needs %d GiB; ask for at least that", image.MinDiskGiB)
		}
	}
	for i, device := range spec.AdditionalBlockDevices {
		if isVolume(device) {
			check(path.Child("additionalBlockDevices").Index(i).Child("storage", "volume"), device.Storage.Volume.Type)
		}
	}
}
