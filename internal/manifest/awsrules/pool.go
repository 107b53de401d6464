package awsrules

import (
	"slices"
	"strings"
	"time"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var poolFields = slices.Concat(
	implemented("providerID", "providerIDList", "minSize", "maxSize", "subnets", "availabilityZones", "availabilityZoneSubnetType", "additionalTags",
		"awsLaunchTemplate", "mixedInstancesPolicy", "defaultCoolDown", "defaultInstanceWarmup", "capacityRebalance", "refreshPreferences", "suspendProcesses",
		"instanceProtection", "targetGroupARNs", "loadBalancerNames", "maxInstanceLifetime"),
	[]rules.Field{
		refusedSwitch("ignition", noIgnition),
		refused("lifecycleHooks", "Bulkhead drains nodes itself and manages no hooks; remove them, and put any that you need on the group by hand"),
		refused("refreshPreferences.strategy", "Bulkhead only replaces instances a few at a time; remove this field", "Rolling"),
		ignored("awsLaunchTemplate.name", "Bulkhead names the template after the pool; remove it"),
		ignored("awsLaunchTemplate.versionNumber", "Bulkhead keeps the template's versions itself; remove it"),
	},
	// The rest of a launch template is as on a machine.
	under("awsLaunchTemplate", slices.DeleteFunc(slices.Clone(machineFields), func(f rules.Field) bool {
		parent, _, _ := strings.Cut(f.Path, ".")
		return f.Support == rules.Implemented || !slices.Contains([]string{"ami", "privateDnsName", "instanceMetadataOptions", "rootVolume"}, parent)
	})),
)

func checkPool(pool, _ *awsv1.AWSMachinePool, found *rules.Findings) {
	spec := pool.Spec
	like := spec.MachineSpec()
	like.AdditionalTags = nil
	checkMachineSpec(specPath.Child("awsLaunchTemplate"), like, found)
	checkTags(specPath.Child("additionalTags"), spec.AdditionalTags, found)
	for i, ref := range spec.Subnets {
		if checkReference(specPath.Child("subnets").Index(i), ref, found); ref.ID == "" && len(ref.Filters) == 0 {
			found.Refuse(specPath.Child("subnets").Index(i), "names no subnet; give it an id or filters")
		}
	}
	if like.InstanceType == "" {
		found.Refuse(specPath.Child("awsLaunchTemplate", "instanceType"), "is required unless mixedInstancesPolicy lists types; add it")
	}
	if spec.MaxSize < spec.MinSize {
		found.Refuse(specPath.Child("maxSize"), "%d is less than minSize, %d; raise it", spec.MaxSize, spec.MinSize)
	}
	if spec.MixedInstancesPolicy != nil && (like.SpotMarketOptions != nil || like.MarketType == "Spot") {
		found.Refuse(specPath.Child("awsLaunchTemplate", "spotMarketOptions"), "cannot go with mixedInstancesPolicy; ask for spot instances in its instancesDistribution")
	}
	if life := spec.MaxInstanceLifetime; life != nil && life.Duration != 0 && life.Duration < 24*time.Hour {
		found.Refuse(specPath.Child("maxInstanceLifetime"), "Auto Scaling takes no less than a day; raise it, or remove it")
	}
	if pace, path := spec.RefreshPreferences, specPath.Child("refreshPreferences"); pace != nil {
		found.Amount(path.Child("maxSurge"), pace.MaxSurge)
		found.Amount(path.Child("maxUnavailable"), pace.MaxUnavailable)
		if share := pace.MinHealthyPercentage; share != nil && (*share < 0 || *share > 100) {
			found.Refuse(path.Child("minHealthyPercentage"), "%d is no percentage; write 0 to 100", *share)
		}
	}
}
