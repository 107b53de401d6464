package translate

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
)

func (t *translator) addPool(group *kopsv1.InstanceGroup) {
	name, config, pool := t.nameFor(group.ShortName()), &bootstrapv1.KubeadmConfig{}, &clusterv1.MachinePool{}
	config.Spec, pool.Spec.Template.Labels = t.bootstrap(group)
	maps.Copy(pool.Spec.Template.Labels, map[string]string{kopsv1.GroupLabel: group.ShortName(), "node-role.kubernetes.io/node": ""})
	pool.Spec.ClusterName = t.source.Name
	pool.Spec.Template.Spec = clusterv1.MachineSpec{ClusterName: t.source.Name, Version: t.version, InfrastructureRef: awsRef("AWSMachinePool", name)}
	pool.Spec.Template.Spec.Bootstrap.ConfigRef = clusterv1.ContractVersionedObjectReference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: "KubeadmConfig", Name: name}
	least, most := sizes(group)
	if most < least {
		t.Findings[group].Refuse(specPath.Child("maxSize"), "%d is less than minSize, %d; raise it", most, least)
	} else if least == most {
		pool.Spec.Replicas = &least
	} else {
		// Between its bounds, the size is an autoscaler's to choose.
		pool.Annotations = map[string]string{clusterv1.ReplicasManagedByAnnotation: "external-autoscaler"}
	}
	t.add(group, config, name)
	t.add(group, t.scalingGroup(group), name)
	t.add(group, pool, name)
}

func (t *translator) scalingGroup(group *kopsv1.InstanceGroup) *awsv1.AWSMachinePool {
	source, found, subnets := group.Spec, t.Findings[group], t.subnetsOf(group)
	like := t.instance(group, subnets)
	least, most := sizes(group)
	spec := awsv1.AWSMachinePoolSpec{
		MinSize: least, MaxSize: max(most, 1), AdditionalTags: like.AdditionalTags,
		CapacityRebalance: source.CapacityRebalance, InstanceProtection: source.InstanceProtection,
		AWSLaunchTemplate: awsv1.AWSLaunchTemplate{
			InstanceType: like.InstanceType, AMI: like.AMI, IAMInstanceProfile: like.IAMInstanceProfile, SSHKeyName: like.SSHKeyName,
			AdditionalSecurityGroups: like.AdditionalSecurityGroups, RootVolume: like.RootVolume, NonRootVolumes: like.NonRootVolumes,
			InstanceMetadataOptions: like.InstanceMetadataOptions, SpotMarketOptions: like.SpotMarketOptions,
			PublicIP: like.PublicIP, Tenancy: like.Tenancy, DetailedMonitoring: source.DetailedInstanceMonitoring,
		},
		RefreshPreferences: &awsv1.RefreshPreferences{
			MaxSurge:       cmp.Or(source.RollingUpdate.MaxSurge, t.spec.RollingUpdate.MaxSurge),
			MaxUnavailable: cmp.Or(source.RollingUpdate.MaxUnavailable, t.spec.RollingUpdate.MaxUnavailable),
			Disable:        !ptr.Deref(cmp.Or(source.RollingUpdate.DrainAndTerminate, t.spec.RollingUpdate.DrainAndTerminate), true),
		},
	}
	for _, subnet := range subnets {
		spec.Subnets = append(spec.Subnets, awsv1.AWSResourceReference{ID: subnet.ID})
	}
	for _, balancer := range source.ExternalLoadBalancers {
		if balancer.TargetGroupARN != "" {
			spec.TargetGroupARNs = append(spec.TargetGroupARNs, balancer.TargetGroupARN)
		}
		if balancer.LoadBalancerName != "" {
			spec.LoadBalancerNames = append(spec.LoadBalancerNames, balancer.LoadBalancerName)
		}
	}
	if life, err := time.ParseDuration(cmp.Or(source.MaxInstanceLifetime, "0")); err != nil {
		found.Refuse(specPath.Child("maxInstanceLifetime"), "%q is not a duration; write it like 48h", source.MaxInstanceLifetime)
	} else if life != 0 {
		spec.MaxInstanceLifetime = &metav1.Duration{Duration: life}
	}
	t.suspend(group, &spec)
	mix(group, &spec)
	return &awsv1.AWSMachinePool{Spec: spec}
}

// suspend relies on JSON's blindness to case: the fields of Processes are named as AWS names the processes.
func (t *translator) suspend(group *kopsv1.InstanceGroup, spec *awsv1.AWSMachinePoolSpec) {
	for i, process := range group.Spec.SuspendProcesses {
		spec.SuspendProcesses = cmp.Or(spec.SuspendProcesses, &awsv1.SuspendProcesses{Processes: &awsv1.Processes{}})
		text, _ := json.Marshal(map[string]bool{process: true}) // a map of booleans cannot fail
		decoder := json.NewDecoder(strings.NewReader(string(text)))
		if decoder.DisallowUnknownFields(); decoder.Decode(spec.SuspendProcesses.Processes) != nil {
			t.Findings[group].Refuse(specPath.Child("suspendProcesses").Index(i), "%q is not a process of Auto Scaling; write one such as AZRebalance", process)
		}
	}
}

func mix(group *kopsv1.InstanceGroup, spec *awsv1.AWSMachinePoolSpec) {
	policy, types := group.Spec.MixedInstancesPolicy, machineTypes(group)
	if policy == nil && len(types) == 1 {
		return
	}
	shares := &awsv1.InstancesDistribution{SpotMaxPrice: ptr.Deref(group.Spec.MaxPrice, "")}
	if policy != nil {
		shares.OnDemandAllocationStrategy, shares.SpotAllocationStrategy = policy.OnDemandAllocationStrategy, policy.SpotAllocationStrategy
		shares.OnDemandBaseCapacity, shares.OnDemandPercentageAboveBaseCapacity = policy.OnDemandBase, policy.OnDemandAboveBase
		shares.SpotInstancePools = policy.SpotInstancePools
		if len(policy.Instances) > 0 {
			types = policy.Instances
		}
	} else if group.Spec.MaxPrice != nil {
		shares.OnDemandPercentageAboveBaseCapacity = new(int64(0))
	}
	spec.AWSLaunchTemplate.SpotMarketOptions, spec.MixedInstancesPolicy = nil, &awsv1.MixedInstancesPolicy{InstancesDistribution: shares}
	for _, name := range types {
		spec.MixedInstancesPolicy.Overrides = append(spec.MixedInstancesPolicy.Overrides, awsv1.Override{InstanceType: name})
	}
}
