package translate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
)

var oneCPU = regexp.MustCompile(`^(t1\.micro|t2\.(nano|micro|small)|m1\.small|[a-su-z]\w*\.medium)$`)

func (t *translator) addControlPlane(groups []*kopsv1.InstanceGroup) {
	t.checkPolicyRoles()
	subnets, replicas := t.controlPlaneShape(groups)
	if len(groups) == 0 {
		t.found.Refuse(specPath, "the cluster has no InstanceGroup with the role Master; add one, with the label %s: %s", kopsv1.ClusterLabel, t.source.Name)
		return
	} else if replicas%2 == 0 {
		t.found.Refuse(specPath, "its control-plane groups have %d machines in all; etcd needs an odd number", replicas)
	}
	t.addBalancer(subnets)
	group, name := groups[0], t.nameFor("control-plane")
	template := &awsv1.AWSMachineTemplate{}
	template.Spec.Template.Spec = t.instance(group, subnets)
	t.pinSubnets(group, subnets, &template.Spec.Template.Spec)
	t.add(group, template, name)

	plane := &controlplanev1.KubeadmControlPlane{}
	plane.Spec.Replicas, plane.Spec.Version = &replicas, t.version
	plane.Spec.MachineTemplate.Spec.InfrastructureRef = awsRef("AWSMachineTemplate", name)
	config := &plane.Spec.KubeadmConfigSpec
	*config, plane.Spec.MachineTemplate.ObjectMeta.Labels = t.bootstrap(group)
	registration := &config.JoinConfiguration.NodeRegistration
	if registration.Taints != nil {
		*registration.Taints = append(*registration.Taints, corev1.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule})
	}
	if oneCPU.MatchString(machineTypes(group)[0]) {
		t.Findings[group].Warn(specPath.Child("machineType"), "%s has one CPU, and kubeadm asks for two; its check is skipped, but choose a larger type for real use", machineTypes(group)[0])
		registration.IgnorePreflightErrors = []string{"NumCPU"}
	}
	config.InitConfiguration.NodeRegistration = *registration
	config.ClusterConfiguration = t.clusterConfiguration()
	t.add(t.source, plane, name)
	t.cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: controlplanev1.GroupVersion.Group, Kind: "KubeadmControlPlane", Name: name}
}

// controlPlaneShape insists that the groups can be one set of like machines.
func (t *translator) controlPlaneShape(groups []*kopsv1.InstanceGroup) (subnets []awsv1.SubnetSpec, replicas int32) {
	common := func(group *kopsv1.InstanceGroup) kopsv1.InstanceGroupSpec {
		spec := group.Spec
		spec.Role, spec.Subnets, spec.Zones, spec.MinSize, spec.MaxSize, spec.NodeLabels = "", nil, nil, nil, nil, map[string]string{}
		maps.Copy(spec.NodeLabels, group.Spec.NodeLabels)
		delete(spec.NodeLabels, kopsv1.GroupLabel)
		return spec
	}
	for _, group := range groups {
		found, own := t.Findings[group], t.subnetsOf(group)
		least, most := sizes(group)
		if replicas += least; least != most {
			found.Refuse(specPath.Child("maxSize"), "a control plane does not scale by itself; make minSize and maxSize equal")
		}
		if subnets = append(subnets, own...); len(own) > 0 && own[0].IsPublic != subnets[0].IsPublic {
			found.Refuse(specPath.Child("subnets"), "control-plane groups must be all public or all private; choose like subnets")
		}
		for _, name := range differences(common(group), common(groups[0])) {
			found.Refuse(specPath.Child(name), "differs from that of %s; control-plane groups may differ only in their zone, so make them equal", groups[0].ShortName())
		}
		for _, name := range differences(group.Spec, kopsv1.InstanceGroupSpec{}) {
			if slices.Contains([]string{"mixedInstancesPolicy", "externalLoadBalancers", "detailedInstanceMonitoring"}, name) {
				found.Refuse(specPath.Child(name), "needs a scaling group, and control-plane machines are in none; remove it")
			} else if slices.Contains([]string{"capacityRebalance", "instanceProtection", "maxInstanceLifetime", "suspendProcesses", "rollingUpdate"}, name) {
				found.Warn(specPath.Child(name), "has no effect: control-plane machines are in no scaling group, and are replaced one at a time")
			}
		}
	}
	return subnets, replicas
}

// pinSubnets makes sure that each machine lands in its group's subnet. With several zones,
// a machine takes the first subnet of its kind in its zone, so that must be the one.
func (t *translator) pinSubnets(group *kopsv1.InstanceGroup, subnets []awsv1.SubnetSpec, machine *awsv1.AWSMachineSpec) {
	if len(subnets) == 1 {
		machine.Subnet = &awsv1.AWSResourceReference{ID: subnets[0].ID}
		return
	}
	all := t.infra.Spec.Network.Subnets
	for _, own := range subnets {
		first := slices.IndexFunc(all, func(s awsv1.SubnetSpec) bool {
			return s.AvailabilityZone == own.AvailabilityZone && s.IsPublic == ptr.Deref(machine.PublicIP, false)
		})
		if own.IsPublic && !ptr.Deref(machine.PublicIP, false) {
			t.Findings[group].Refuse(specPath.Child("associatePublicIp"), "a control plane in several public subnets needs public addresses; remove this field")
			return
		} else if first >= 0 && all[first].ID != own.ID {
			t.found.Refuse(specPath.Child("subnets").Index(first), "comes before the control plane's subnet in its zone; list that one first")
		}
	}
}

func (t *translator) clusterConfiguration() (config bootstrapv1.ClusterConfiguration) {
	config.ImageRepository = t.imageRepository()
	config.APIServer.CertSANs = slices.Clone(t.spec.AdditionalSANs)
	if record := t.infra.Spec.APIRecord; record != nil {
		config.APIServer.CertSANs = append(config.APIServer.CertSANs, record.Name)
	}
	config.APIServer.ExtraArgs = arguments(flags(specPath.Child("kubeAPIServer"), t.spec.KubeAPIServer, apiServerFlags, t.found))
	manager := flags(specPath.Child("kubeControllerManager"), t.spec.KubeControllerManager, managerFlags, t.found)
	manager["cloud-provider"] = "external"
	config.ControllerManager.ExtraArgs = arguments(manager)
	config.Scheduler.ExtraArgs = arguments(flags(specPath.Child("kubeScheduler"), t.spec.KubeScheduler, schedulerFlags, t.found))
	settings(specPath.Child("kubeProxy"), t.spec.KubeProxy, t.found).only("enabled", true).only("proxyMode", "iptables").done()
	return config
}

func (t *translator) imageRepository() string {
	if t.spec.Assets.ContainerProxy != "" {
		return strings.TrimRight(t.spec.Assets.ContainerProxy, "/")
	}
	return strings.TrimRight(t.spec.Assets.ContainerRegistry, "/")
}
