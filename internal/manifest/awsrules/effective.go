package awsrules

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

// InPlace lists the fields of an AWSMachine's spec that take effect on a running instance.
var InPlace = []string{"additionalSecurityGroups", "additionalTags"}

// Effective returns an AWSMachine's spec in a form that is equal for specs that launch the same instance.
func Effective(spec map[string]any) map[string]any {
	var typed awsv1.AWSMachineSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &typed); err != nil {
		return spec // the schema refuses it, and until then it equals only itself
	}
	return effective(typed)
}

func effective(original awsv1.AWSMachineSpec) map[string]any {
	spec := original.DeepCopy()
	dropUnused(spec)
	dropDefaults(spec)
	spec.AdditionalSecurityGroups = sortReferences(spec.AdditionalSecurityGroups)
	if spec.Subnet != nil {
		sortFilters(spec.Subnet.Filters)
	}
	slices.SortFunc(spec.NonRootVolumes, func(a, b awsv1.Volume) int { return cmp.Compare(a.DeviceName, b.DeviceName) })
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(spec) // cannot fail for this type
	return fields
}

// dropUnused clears what a launch does not read.
func dropUnused(spec *awsv1.AWSMachineSpec) {
	spec.ProviderID, spec.InstanceID = "", ""
	spec.CloudInit = awsv1.CloudInit{InsecureSkipSecretsManager: spec.CloudInit.InsecureSkipSecretsManager}
	if !spec.CloudInit.InsecureSkipSecretsManager {
		spec.UncompressedUserData = nil
	}
	if spec.AMI.ID != "" {
		spec.ImageLookupFormat, spec.ImageLookupOrg, spec.ImageLookupBaseOS = "", "", ""
	}
	if spec.RootVolume != nil {
		spec.RootVolume.DeviceName = ""
	}
}

func dropDefaults(spec *awsv1.AWSMachineSpec) {
	unset(&spec.HostAffinity, "default")
	unset(&spec.Tenancy, "default")
	unset(&spec.NetworkInterfaceType, "interface")
	unset(&spec.AssignPrimaryIPv6, "disabled")
	unset(&spec.MarketType, "OnDemand")
	if spec.MarketType == "Spot" {
		spec.MarketType, spec.SpotMarketOptions = "", cmp.Or(spec.SpotMarketOptions, &awsv1.SpotMarketOptions{})
	}
	options := MetadataOptions(*spec)
	spec.InstanceMetadataOptions = &options
	if options == MetadataOptions(awsv1.AWSMachineSpec{}) {
		spec.InstanceMetadataOptions = nil
	}
	if spec.PrivateDNSName != nil && *spec.PrivateDNSName == (awsv1.PrivateDNSName{}) {
		spec.PrivateDNSName = nil
	}
	if spec.Subnet != nil && spec.Subnet.ID == "" && len(spec.Subnet.Filters) == 0 {
		spec.Subnet = nil
	}
	// A subnet that the user picked may hand out public addresses, and then "false" means something.
	if spec.Subnet == nil && spec.PublicIP != nil && !*spec.PublicIP {
		spec.PublicIP = nil
	}
}

func unset(value *string, byDefault string) {
	if *value == byDefault {
		*value = ""
	}
}

func sortReferences(refs []awsv1.AWSResourceReference) []awsv1.AWSResourceReference {
	for _, ref := range refs {
		sortFilters(ref.Filters)
	}
	slices.SortFunc(refs, byText)
	return slices.CompactFunc(refs, func(a, b awsv1.AWSResourceReference) bool { return byText(a, b) == 0 })
}

func sortFilters(filters []awsv1.Filter) {
	for _, filter := range filters {
		slices.Sort(filter.Values)
	}
	slices.SortFunc(filters, byText)
}

func byText[T any](a, b T) int { return cmp.Compare(fmt.Sprintf("%#v", a), fmt.Sprintf("%#v", b)) }
