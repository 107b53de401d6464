package openstack

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// serverRequest is a wanted server: a machine's, or a bastion.
type serverRequest struct {
	// prefix starts each key.
	prefix      string
	name, zone  string
	spec        *infrav1.MachineSpec
	clusterTags []string
	site        site
	// group is the managed security group of its role, if there is one.
	group    handle
	parts    serverParts
	userData string
	// launched says that the server has existed, so nothing may be made for it again.
	launched bool
	// after lists the steps that must finish before anything is made.
	after       []plan.Key
	mayRelaunch relaunchRule
}

func (r serverRequest) key(kind plan.Key) plan.Key { return plan.Key(r.prefix) + kind }

// serverView is what was seen of a server. Whatever does not exist is empty.
type serverView struct {
	server      cloud.Server
	ports       []cloud.Port
	portHandles []handle
	// launchFault is Nova's reason, if the server failed before it ever ran.
	launchFault string
}

func (v serverView) addresses() []string {
	var addresses []string
	for _, port := range v.ports {
		addresses = append(addresses, each(port.FixedIPs, func(ip cloud.FixedIP) string { return ip.Address })...)
	}
	return addresses
}

func (v serverView) resources() infrav1.ServerResources {
	return infrav1.ServerResources{Ports: each(v.ports, func(port cloud.Port) infrav1.PortStatus { return infrav1.PortStatus{ID: port.ID} })}
}

func (p *planner) planServer(want serverRequest) serverView {
	key := want.key(serverKey)
	tags := distinct(want.clusterTags, want.spec.Tags)
	p.applying.Tags = distinct(p.applying.Tags, tags)
	p.report(want.parts.problems...)

	var view serverView
	server, exists := claim(p, key, p.seen.servers)
	view.server = server
	launching := !exists && !want.launched
	if launching && want.parts.blocked {
		return view
	}
	p.planPorts(want, tags, launching, &view)
	switch {
	case launching:
		p.planLaunch(want, tags, view.portHandles)
	case !exists:
	case server.Task == "deleting":
		p.await(key, "Nova is deleting it")
	case server.Status == "BUILD" || server.Status == "":
		p.await(key, "Nova is building it")
	case server.Status == "ERROR" && server.LaunchedAt == "" && !want.launched:
		view.launchFault = fmt.Sprintf("Nova could not start server %s: %s", want.name, faultOf(server))
		// Its ports and volumes stay, for the next try.
		if want.mayRelaunch(p.recorded[key].At) {
			p.Add(deleteStep(cloud.Servers, key, server, nil))
		}
	case server.Status == "ERROR":
		p.report(fault.Permanentf("server %s is in ERROR: %s; repair it in Nova, or replace it", server.ID, faultOf(server)))
	case server.Status == "ACTIVE":
		p.noteSpareVolumes(want)
		p.Add(retag(p, cloud.Servers, key, server, tags)...)
		if mark := p.mark.For(string(key)); p.recorded[key].Inherited() && server.Mark() != mark {
			p.Add(update(subKey(key, "mark"), cloud.Servers, server.ID, settings("description", mark.Description()), cloud.Fields{"description": mark.Description()}))
		}
	}
	return view
}

// noteSpareVolumes finds the twins that Cinder did not list until the server had been launched with another.
func (p *planner) noteSpareVolumes(want serverRequest) {
	for key, entry := range p.recorded {
		for _, volume := range p.seen.volumes {
			ours := strings.HasPrefix(string(key), string(want.key(volumeKey))) && p.is(key, volume.Meta)
			if ours && entry.ID != "" && volume.ID != entry.ID && volume.Status == "available" {
				p.twins = append(p.twins, volume.ID)
			}
		}
	}
}

func faultOf(server cloud.Server) string {
	return cmp.Or(strings.TrimSuffix(cloud.CloudText(server.Fault.Message), "."), "it gave no reason")
}

func (p *planner) planLaunch(want serverRequest, tags []string, ports []handle) {
	key, spec, parts := want.key(serverKey), want.spec, want.parts
	disks, usable := p.planDisks(want)
	if !usable {
		return
	}
	metadata := map[string]string{}
	for _, entry := range spec.ServerMetadata {
		metadata[entry.Key] = entry.Value
	}
	maps.Copy(metadata, p.mark.For(string(key)).Metadata())
	needs := slices.Concat(want.after, keysOf(ports...), each(disks, func(d disk) plan.Key { return d.volume.key }))
	ensure(p, nil, wanted[cloud.Server]{
		kind: cloud.Servers, key: key, name: want.name, needs: needs, building: "Nova is building it",
		diff: settings("flavor", parts.flavor.Name, "image", parts.image.Name, "zone", want.zone),
		fields: func(in plan.Inputs) cloud.Fields {
			fields := cloud.Fields{
				"flavorRef": parts.flavor.ID, "metadata": metadata, "tags": append([]string{}, tags...),
				"networks": each(ports, func(port handle) cloud.Fields { return cloud.Fields{"port": port.in(in)} }),
			}
			if spec.RootVolume == nil {
				fields["imageRef"] = parts.image.ID
			}
			if len(disks) > 0 {
				fields["block_device_mapping_v2"] = each(disks, func(d disk) cloud.Fields { return d.mapping(in) })
			}
			if hints := schedulerHints(spec, parts.serverGroup); len(hints) > 0 {
				fields[cloud.SchedulerHints] = hints
			}
			cloud.Set(fields, "key_name", spec.SSHKeyName)
			cloud.Set(fields, "availability_zone", want.zone)
			cloud.Set(fields, "config_drive", spec.ConfigDrive)
			cloud.Set(fields, "user_data", want.userData)
			return fields
		},
	})
}

func schedulerHints(spec *infrav1.MachineSpec, serverGroup string) cloud.Fields {
	hints := cloud.Fields{}
	for _, hint := range spec.SchedulerHintAdditionalProperties {
		cloud.Set(hints, hint.Name, hint.Value.Bool)
		cloud.Set(hints, hint.Name, hint.Value.Number)
		cloud.Set(hints, hint.Name, hint.Value.String)
	}
	cloud.Set(hints, "group", serverGroup)
	return hints
}

// disk is one entry of a server's block device mapping.
type disk struct {
	volume handle
	fields cloud.Fields
}

func (d disk) mapping(in plan.Inputs) cloud.Fields {
	fields := maps.Clone(d.fields)
	cloud.Set(fields, "uuid", d.volume.in(in))
	return fields
}

// planDisks makes volumes ahead of their server, and keeps them from Nova's own
// clean-up, so that one set serves every try and each is known by its mark.
func (p *planner) planDisks(want serverRequest) (disks []disk, usable bool) {
	usable = true
	addVolume := func(name string, sizeGiB int32, options infrav1.VolumeOptions, imageID string, mapping cloud.Fields) {
		volume, ok := p.planVolume(want, name, sizeGiB, options, imageID)
		mapping["source_type"], mapping["destination_type"], mapping["delete_on_termination"] = "volume", "volume", false
		disks, usable = append(disks, disk{volume, mapping}), usable && ok
	}
	if root := want.spec.RootVolume; root != nil {
		addVolume("root", root.SizeGiB, root.VolumeOptions, want.parts.image.ID, cloud.Fields{"boot_index": 0})
	} else if len(want.spec.AdditionalBlockDevices) > 0 {
		disks = append(disks, disk{fields: cloud.Fields{
			"boot_index": 0, "source_type": "image", "destination_type": "local", "uuid": want.parts.image.ID, "delete_on_termination": true,
		}})
	}
	for _, device := range want.spec.AdditionalBlockDevices {
		mapping := cloud.Fields{"boot_index": -1, "tag": device.Name}
		if isVolume(device) {
			addVolume(device.Name, device.SizeGiB, device.Storage.Volume, "", mapping)
			continue
		}
		maps.Copy(mapping, cloud.Fields{"source_type": "blank", "destination_type": "local", "volume_size": device.SizeGiB, "delete_on_termination": true})
		disks = append(disks, disk{fields: mapping})
	}
	return disks, usable
}

func (p *planner) planVolume(want serverRequest, name string, sizeGiB int32, options infrav1.VolumeOptions, imageID string) (made handle, usable bool) {
	key := want.key(subKey(volumeKey, name))
	fields := cloud.Fields{"size": sizeGiB, "metadata": p.mark.For(string(key)).Metadata()}
	cloud.Set(fields, "imageRef", imageID)
	cloud.Set(fields, "volume_type", options.Type)
	if zone := options.AvailabilityZone; zone != nil && zone.From == "Machine" {
		cloud.Set(fields, "availability_zone", want.zone)
	} else if zone != nil {
		cloud.Set(fields, "availability_zone", zone.Name)
	}
	volume, made := ensure(p, p.seen.volumes, wanted[cloud.Volume]{
		kind: cloud.Volumes, key: key, name: want.name + "-" + name, needs: want.after, building: "Cinder is building it",
		diff:   settings("size", fmt.Sprint(sizeGiB, " GiB"), "type", options.Type),
		fields: func(plan.Inputs) cloud.Fields { return fields },
	})
	switch {
	case volume.ID == "" || volume.Status == "available":
	case strings.HasPrefix(volume.Status, "error"):
		p.report(fault.Permanentf("volume %s (%s) has the status %q; see why with `openstack volume message list`, then delete it to try again", volume.Name, volume.ID, volume.Status))
		return made, false
	default:
		p.await(key, "it is "+volume.Status)
	}
	return made, true
}
