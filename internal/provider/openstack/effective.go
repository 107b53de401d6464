package openstack

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
)

// effective reduces a machine's spec to what it means. The order of ports and disks is part of that.
func effective(spec map[string]any) map[string]any {
	var typed infrav1.MachineSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &typed); err != nil {
		return spec
	}
	reduced, err := runtime.DefaultUnstructuredConverter.ToUnstructured(reduce(&typed))
	if err != nil {
		return spec
	}
	return reduced
}

func reduce(original *infrav1.MachineSpec) *infrav1.MachineSpec {
	spec := original.DeepCopy()
	spec.ProviderID = ""
	spec.Tags, spec.Image.Filter.Tags = distinct(spec.Tags), distinct(spec.Image.Filter.Tags)
	sortByJSON(spec.SecurityGroups)
	sortByJSON(spec.ServerMetadata)
	sortByJSON(spec.SchedulerHintAdditionalProperties)
	if spec.Flavor.ID != "" {
		spec.Flavor.Filter.Name = ""
	}
	if spec.IdentityRef != nil {
		spec.IdentityRef.Type = ""
	}
	if spec.RootVolume != nil {
		reduceZone(spec.RootVolume.AvailabilityZone)
	}
	for _, device := range spec.AdditionalBlockDevices {
		reduceZone(device.Storage.Volume.AvailabilityZone)
	}
	for i := range spec.Ports {
		port := &spec.Ports[i]
		port.Tags, port.Trunk = distinct(port.Tags), nil
		sortByJSON(port.SecurityGroups)
		sortByJSON(port.AllowedAddressPairs)
		if ptr.Deref(port.AdminStateUp, true) {
			port.AdminStateUp = nil
		}
		if port.VNICType == "normal" {
			port.VNICType = ""
		}
	}
	if len(spec.Ports) == 1 && asJSON(spec.Ports[0]) == "{}" {
		spec.Ports = nil
	}
	return spec
}

func reduceZone(zone *infrav1.VolumeZone) {
	if zone != nil && zone.From == "Name" {
		zone.From = ""
	}
}

func sortByJSON[T any](items []T) {
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(asJSON(a), asJSON(b)) })
}
