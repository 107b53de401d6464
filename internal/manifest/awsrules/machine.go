package awsrules

import (
	"maps"
	"reflect"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// The most that any type of EBS volume offers.
const mostGiB, mostIOPS, mostThroughput = 65536, 256000, 4000

var price = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)$`)

func checkMachine(machine, old *awsv1.AWSMachine, found *rules.Findings) {
	checkMachineSpec(specPath, machine.Spec, found)
	if old == nil || (old.Spec.InstanceID == "" && old.Spec.ProviderID == "") {
		return
	}
	keepID := func(name, was, is string) {
		if was != "" && is != "" && was != is {
			found.Refuse(specPath.Child(name), "a machine keeps its instance for life; leave this as %q, or delete the Machine", was)
		}
	}
	keepID("instanceID", old.Spec.InstanceID, machine.Spec.InstanceID)
	keepID("providerID", old.Spec.ProviderID, machine.Spec.ProviderID)

	was, is := effective(old.Spec), effective(machine.Spec)
	either := maps.Clone(was)
	maps.Copy(either, is)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if !slices.Contains(InPlace, name) && !reflect.DeepEqual(was[name], is[name]) {
			found.Warn(specPath.Child(name), "takes effect only at launch, so the running instance keeps its old value; to replace the machine, change this in its template")
		}
	}
}

func checkMachineTemplate(template, _ *awsv1.AWSMachineTemplate, found *rules.Findings) {
	spec := template.Spec.Template.Spec
	checkMachineSpec(templatePath, spec, found)
	found.Metadata(specPath.Child("template", "metadata"), clusterv1.ObjectMeta(template.Spec.Template.ObjectMeta))
	if spec.InstanceID != "" {
		found.Refuse(templatePath.Child("instanceID"), "each machine gets an instance of its own; remove this field")
	}
	if spec.ProviderID != "" {
		found.Refuse(templatePath.Child("providerID"), "each machine gets an instance of its own; remove this field")
	}
}

// checkMachineSpec leaves the form of names and ids to the cloud, since a class's template may hold placeholders.
func checkMachineSpec(path *field.Path, spec awsv1.AWSMachineSpec, found *rules.Findings) {
	for i, ref := range spec.AdditionalSecurityGroups {
		entry := path.Child("additionalSecurityGroups").Index(i)
		if ref.ID == "" && len(ref.Filters) == 0 {
			found.Refuse(entry, "names no security group; give it an id or filters, or remove the entry")
		}
		checkReference(entry, ref, found)
	}
	if spec.Subnet != nil {
		checkReference(path.Child("subnet"), *spec.Subnet, found)
	}
	checkOverrides(path.Child("securityGroupOverrides"), spec.SecurityGroupOverrides, found)
	checkTags(path.Child("additionalTags"), spec.AdditionalTags, found)
	checkImageFormat(path, spec.ImageLookupFormat, found)
	checkVolumes(path, spec, found)
	checkMarket(path, spec, found)
	checkPlacement(path, spec, found)
}

func checkReference(path *field.Path, ref awsv1.AWSResourceReference, found *rules.Findings) {
	if ref.ID != "" && len(ref.Filters) > 0 {
		found.Refuse(path, "has both an id and filters; keep one of them")
	}
	for i, filter := range ref.Filters {
		if filter.Name == "" {
			found.Refuse(path.Child("filters").Index(i).Child("name"), `is empty; name an EC2 filter, such as "tag:Name"`)
		}
		if len(filter.Values) == 0 {
			found.Refuse(path.Child("filters").Index(i).Child("values"), "is empty; list at least one value to match")
		}
	}
}

func checkImageFormat(spec *field.Path, format string, found *rules.Findings) {
	if _, err := ImageName(format, "", ""); err != nil {
		found.Refuse(spec.Child("imageLookupFormat"), "%v", err)
	}
}

func checkVolumes(path *field.Path, spec awsv1.AWSMachineSpec, found *rules.Findings) {
	if spec.RootVolume != nil {
		checkVolume(path.Child("rootVolume"), *spec.RootVolume, found)
	}
	taken := map[string]bool{}
	for i, volume := range spec.NonRootVolumes {
		entry := path.Child("nonRootVolumes").Index(i)
		checkVolume(entry, volume, found)
		if volume.DeviceName == "" {
			found.Refuse(entry.Child("deviceName"), `is required; name a device, such as "/dev/sdb"`)
		} else if taken[volume.DeviceName] {
			found.Refuse(entry.Child("deviceName"), "another volume has %q; give each a device of its own", volume.DeviceName)
		}
		taken[volume.DeviceName] = true
	}
}

func checkVolume(path *field.Path, volume awsv1.Volume, found *rules.Findings) {
	within := func(name string, value, most int64) {
		if value < 0 || value > most {
			found.Refuse(path.Child(name), "EBS does not offer %d; use a positive number up to %d", value, most)
		}
	}
	within("size", volume.Size, mostGiB)
	within("iops", volume.IOPS, mostIOPS)
	within("throughput", volume.Throughput, mostThroughput)
	if (volume.Type == "io1" || volume.Type == "io2") && volume.IOPS == 0 {
		found.Refuse(path.Child("iops"), "is required for type %s; set it, or use type gp3", volume.Type)
	}
	if volume.Throughput != 0 && volume.Type != "gp3" {
		found.Refuse(path.Child("throughput"), "only gp3 volumes take a throughput; set type to gp3, or remove this field")
	}
	if volume.EncryptionKey != "" && volume.Encrypted != nil && !*volume.Encrypted {
		found.Refuse(path.Child("encryptionKey"), "the volume has encrypted: false; remove one of the two")
	}
}

func checkMarket(path *field.Path, spec awsv1.AWSMachineSpec, found *rules.Findings) {
	if options := spec.SpotMarketOptions; options != nil {
		if spec.MarketType != "" && spec.MarketType != "Spot" {
			found.Refuse(path.Child("marketType"), "%s contradicts spotMarketOptions; remove one of the two", spec.MarketType)
		}
		if options.MaxPrice != "" && !price.MatchString(options.MaxPrice) {
			found.Refuse(path.Child("spotMarketOptions", "maxPrice"), `%q is not a price; write US dollars an hour, such as "0.05"`, options.MaxPrice)
		}
	}
	reserved, preference := spec.CapacityReservationID != "", spec.CapacityReservationPreference
	switch {
	case reserved && (spec.SpotMarketOptions != nil || spec.MarketType == "Spot"):
		found.Refuse(path.Child("capacityReservationId"), "a spot instance cannot use a reservation; remove one of the two")
	case reserved && (preference == "None" || preference == "Open"):
		found.Refuse(path.Child("capacityReservationPreference"), "%s contradicts capacityReservationId; use CapacityReservationsOnly, or remove this field", preference)
	case !reserved && spec.MarketType == "CapacityBlock":
		found.Refuse(path.Child("capacityReservationId"), "is required for marketType CapacityBlock; set it to the block's id")
	}
}

func checkPlacement(path *field.Path, spec awsv1.AWSMachineSpec, found *rules.Findings) {
	if spec.PlacementGroupPartition != 0 && spec.PlacementGroupName == "" {
		found.Refuse(path.Child("placementGroupPartition"), "needs a placement group; set placementGroupName, or remove this field")
	}
	if spec.HostID != "" && spec.Tenancy != "host" {
		found.Refuse(path.Child("hostID"), "needs a dedicated host; set tenancy to host, or remove this field")
	}
	if spec.HostAffinity == "host" && spec.Tenancy != "host" {
		found.Refuse(path.Child("hostAffinity"), "needs a dedicated host; set tenancy to host, or remove this field")
	}
}
