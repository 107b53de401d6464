package openstackrules

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// longestText is the limit on descriptions and metadata.
const longestText = 255

var (
	metadataKey = regexp.MustCompile(`^[a-zA-Z0-9_:. -]{1,255}$`)
	// A disk's name is also its device tag.
	diskName = regexp.MustCompile(`^[^/,]{1,60}$`)
)

func checkMachine(machine, old *infrav1.OpenStackMachine, found *rules.Findings) {
	checkServer(specPath, &machine.Spec, found)
	requireParts(specPath, &machine.Spec, found)
	if old == nil {
		return
	}
	const advice = "a running server keeps it; change the machine's template, or replace the machine"
	if old.Spec.ProviderID == "" {
		if len(old.Status.Resources.Ports) > 0 {
			found.Fixed(specPath.Child("ports"), machine.Spec.Ports, old.Spec.Ports, "they are made already; change the machine's template, or replace the machine")
		}
		return
	}
	region := func(ref *infrav1.IdentityReference) string { return ptr.Deref(ref, infrav1.IdentityReference{}).Region }
	found.Fixed(specPath.Child("identityRef", "region"), region(machine.Spec.IdentityRef), region(old.Spec.IdentityRef), advice)
	// Both are plain data, which always has a JSON form.
	is, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&machine.Spec)
	was, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&old.Spec)
	all := maps.Clone(is)
	maps.Copy(all, was)
	for _, name := range jsonform.Keys(all) {
		if !slices.Contains([]string{"securityGroups", "tags", "identityRef"}, name) {
			found.Fixed(specPath.Child(name), is[name], was[name], advice)
		}
	}
}

func checkMachineTemplate(template, _ *infrav1.OpenStackMachineTemplate, found *rules.Findings) {
	checkServer(templatePath, &template.Spec.Template.Spec, found)
	if _, patched := template.Labels[clusterv1.ClusterTopologyOwnedLabel]; patched {
		requireUsable(template, found)
	}
}

// relateMachineTemplate is stricter with a template that a group uses than with one that a class may still patch.
func relateMachineTemplate(ctx context.Context, near rules.Neighbours, template *infrav1.OpenStackMachineTemplate) error {
	if _, checked := template.Labels[clusterv1.ClusterTopologyOwnedLabel]; checked {
		return nil
	}
	var deployments clusterv1.MachineDeploymentList
	var sets clusterv1.MachineSetList
	var planes controlplanev1.KubeadmControlPlaneList
	if err := errors.Join(near.List(ctx, &deployments), near.List(ctx, &sets), near.List(ctx, &planes)); err != nil {
		return err
	}
	var refs []clusterv1.ContractVersionedObjectReference
	for _, deployment := range deployments.Items {
		refs = append(refs, deployment.Spec.Template.Spec.InfrastructureRef)
	}
	for _, set := range sets.Items {
		refs = append(refs, set.Spec.Template.Spec.InfrastructureRef)
	}
	for _, plane := range planes.Items {
		refs = append(refs, plane.Spec.MachineTemplate.Spec.InfrastructureRef)
	}
	if slices.Contains(refs, clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: "OpenStackMachineTemplate", Name: template.Name}) {
		requireUsable(template, near.Found)
	}
	return nil
}

func requireUsable(template *infrav1.OpenStackMachineTemplate, found *rules.Findings) {
	spec := &template.Spec.Template.Spec
	if spec.Image.ImageRef != nil {
		found.Refuse(templatePath.Child("image", "imageRef"), "is not supported: %s", noORC)
	}
	requireParts(templatePath, spec, found)
}

func requireParts(path *field.Path, spec *infrav1.MachineSpec, found *rules.Findings) {
	if spec.Flavor == (infrav1.NamedReference{}) {
		found.Refuse(path.Child("flavor"), "is required; name a flavor, or give its id")
	}
	if spec.Image.ImageRef == nil || spec.Image.ImageRef.Name == "" {
		checkChoice(path.Child("image"), spec.Image.ID, spec.Image.Filter, found)
	}
}

func checkServer(path *field.Path, spec *infrav1.MachineSpec, found *rules.Findings) {
	if spec.Flavor.ID != "" && spec.Flavor.Filter.Name != "" {
		found.Warn(path.Child("flavor"), "has both a name and an id, and the id is used; keep one")
	}
	if group := spec.ServerGroup; group != nil {
		checkChoice(path.Child("serverGroup"), group.ID, group.Filter, found)
	}
	checkIdentity(path.Child("identityRef"), spec.IdentityRef, found)
	checkTags(path.Child("tags"), spec.Tags, found)
	checkEach(path.Child("securityGroups"), spec.SecurityGroups, checkReference, found)
	checkEach(path.Child("ports"), spec.Ports, checkPort, found)
	checkEach(path.Child("schedulerHintAdditionalProperties"), spec.SchedulerHintAdditionalProperties, checkHint, found)
	checkDisks(path, spec, found)
	keys := map[string]bool{}
	for i, entry := range spec.ServerMetadata {
		switch path := path.Child("serverMetadata").Index(i); {
		case !metadataKey.MatchString(entry.Key):
			found.Refuse(path.Child("key"), "%q is not a key that Nova takes; use at most 255 letters, digits, spaces and '-_:.'", entry.Key)
		case keys[entry.Key] || strings.HasPrefix(entry.Key, "bulkhead.dev:"):
			found.Refuse(path.Child("key"), "%q is taken, by an earlier entry or by Bulkhead; choose another", entry.Key)
		case len([]rune(entry.Value)) > longestText:
			found.Refuse(path.Child("value"), "is too long; keep it to %d characters", longestText)
		}
		keys[entry.Key] = true
	}
}

func checkPort(path *field.Path, port *infrav1.Port, found *rules.Findings) {
	checkReference(path.Child("network"), port.Network, found)
	checkEach(path.Child("securityGroups"), port.SecurityGroups, checkReference, found)
	checkTags(path.Child("tags"), port.Tags, found)
	for i, fixed := range port.FixedIPs {
		path := path.Child("fixedIPs").Index(i)
		checkSubnet(path.Child("subnet"), fixed.Subnet, found)
		checkAddress(path.Child("ipAddress"), fixed.IPAddress, found)
		if fixed.Subnet == nil && fixed.IPAddress == "" {
			found.Refuse(path, "is empty; give a subnet or an ipAddress")
		}
	}
	for i, pair := range port.AllowedAddressPairs {
		checkRange(path.Child("allowedAddressPairs").Index(i).Child("ipAddress"), pair.IPAddress, true, found)
	}
	for i, extra := range port.ValueSpecs {
		if slices.Contains([]string{"name", "description", "network_id", "tags"}, extra.Key) {
			found.Refuse(path.Child("valueSpecs").Index(i).Child("key"), "%q has a field of its own on the port; use that", extra.Key)
		}
	}
	if len([]rune(port.Description)) > longestText || strings.Contains(port.Description, "bulkhead.dev/") {
		found.Refuse(path.Child("description"), "keep it to %d characters, and leave out \"bulkhead.dev/\", which marks ownership", longestText)
	}
	if !ptr.Deref(port.EnablePortSecurity, true) && len(port.SecurityGroups)+len(port.AllowedAddressPairs) > 0 {
		found.Refuse(path.Child("enablePortSecurity"), "security groups and address pairs need port security; remove them, or turn it on")
	}
}

func checkHint(path *field.Path, hint *infrav1.SchedulerHint, found *rules.Findings) {
	value := hint.Value
	if (value.Type == "Bool") != (value.Bool != nil) || (value.Type == "Number") != (value.Number != nil) || (value.Type == "String") != (value.String != nil) {
		found.Refuse(path.Child("value"), "has the type %q; set %s, and no other value", value.Type, strings.ToLower(value.Type))
	}
}

func checkDisks(path *field.Path, spec *infrav1.MachineSpec, found *rules.Findings) {
	if spec.RootVolume != nil {
		checkVolumeZone(path.Child("rootVolume"), spec.RootVolume.AvailabilityZone, found)
	}
	names := map[string]bool{"root": true}
	for i, device := range spec.AdditionalBlockDevices {
		path := path.Child("additionalBlockDevices").Index(i)
		if names[device.Name] || !diskName.MatchString(device.Name) {
			found.Refuse(path.Child("name"), "%q cannot name this disk; use a name other than root that no other disk has, of at most 60 characters without '/' or ','", device.Name)
		}
		names[device.Name] = true
		if device.Storage.Type == "Local" && device.Storage.Volume != (infrav1.VolumeOptions{}) {
			found.Refuse(path.Child("storage", "volume"), "a Local disk is no volume; remove this, or set the type to Volume")
		}
		checkVolumeZone(path.Child("storage", "volume"), device.Storage.Volume.AvailabilityZone, found)
	}
}

func checkVolumeZone(path *field.Path, zone *infrav1.VolumeZone, found *rules.Findings) {
	if zone != nil && (zone.From == "Machine") == (zone.Name != "") {
		found.Refuse(path.Child("availabilityZone"), "needs exactly one source; give a name, or set from to Machine")
	}
}
