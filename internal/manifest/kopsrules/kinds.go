// Package kopsrules holds the defaults of kops's kinds, and their tables of fields. What depends on values is checked by their translation.
package kopsrules

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var labelPath = field.NewPath("metadata", "labels").Key(kopsv1.ClusterLabel)

// Kinds returns the rules of each kind.
func Kinds(catalog rules.Catalog) []rules.Kind {
	return []rules.Kind{{
		Object: &kopsv1.Cluster{}, AddToScheme: kopsv1.AddToScheme, Fields: clusterFields,
		Default: rules.Defaulter(func(c *kopsv1.Cluster) { metav1.SetMetaDataLabel(&c.ObjectMeta, clusterv1.ClusterNameLabel, c.Name) }),
	}, {
		Object: &kopsv1.InstanceGroup{}, Fields: groupFields, Validate: rules.Validator(checkGroup),
		Default: rules.Defaulter(func(g *kopsv1.InstanceGroup) {
			if g.ClusterName() != "" {
				metav1.SetMetaDataLabel(&g.ObjectMeta, clusterv1.ClusterNameLabel, g.ClusterName())
			}
		}),
		Relate: rules.Relater(catalog, func(ctx context.Context, near rules.Neighbours, g *kopsv1.InstanceGroup) (err error) {
			if g.ClusterName() != "" {
				_, err = near.Need(ctx, labelPath, "kops Cluster", g.ClusterName(), &kopsv1.Cluster{})
			}
			return err
		}),
	}}
}

// Adopt gives an object, as a file has it, the group and the name under which it is stored.
func Adopt(obj map[string]any) {
	if obj["apiVersion"] == "kops/v1alpha2" {
		obj["apiVersion"] = kopsv1.GroupVersion.String()
	}
	if name := jsonform.Text(obj, "metadata.name"); name != "" && obj["apiVersion"] == kopsv1.GroupVersion.String() && obj["kind"] == "InstanceGroup" {
		cluster, _ := jsonform.Map(obj, "metadata.labels")[kopsv1.ClusterLabel].(string)
		jsonform.Map(obj, "metadata")["name"] = kopsv1.StoredName(cluster, name)
	}
}

func checkGroup(group, old *kopsv1.InstanceGroup, found *rules.Findings) {
	role := field.NewPath("spec", "role")
	if group.ClusterName() == "" {
		found.Refuse(labelPath, "is missing; set it to the name of the group's Cluster")
	}
	found.LabelValue(field.NewPath("metadata", "name"), group.ShortName())
	if group.Spec.Role == "APIServer" {
		found.Refuse(role, "under kubeadm, each API server runs beside an etcd member; add control-plane groups instead")
	}
	if old != nil {
		found.Fixed(role, group.Spec.Role.Current(), old.Spec.Role.Current(), "make a new group, and delete this one")
		found.Fixed(labelPath, group.ClusterName(), old.ClusterName(), "a group stays in its cluster; make a new one in the other")
	}
}

func table(support rules.Support, advice, names string) (fields []rules.Field) {
	for name := range strings.FieldsSeq(names) {
		// The presence of a network plug-in's field is the choice.
		fields = append(fields, rules.Field{Path: "spec." + name, Support: support, Advice: advice, Switch: support == rules.Refused && strings.HasPrefix(name, "networking.")})
	}
	return fields
}

func implemented(names string) []rules.Field     { return table(rules.Implemented, "", names) }
func refused(advice, names string) []rules.Field { return table(rules.Refused, advice, names) }
func ignored(advice, names string) []rules.Field { return table(rules.Ignored, advice, names) }

const notImplemented = "it is not implemented; remove it"

var clusterFields = slices.Concat(
	implemented(`additionalPolicies additionalSans api assets authorization cloudConfig cloudControllerManager cloudLabels cloudProvider clusterDNSDomain
		containerd dnsZone externalPolicies fileAssets iam kubeAPIServer kubeControllerManager kubeProxy kubeScheduler kubelet kubernetesApiAccess
		kubernetesVersion masterKubelet masterPublicName networkCIDR networkID networking nodePortAccess nonMasqueradeCIDR packages podCIDR
		rollingUpdate serviceClusterIPRange sshAccess sshKeyName subnets sysctlParameters topology`),
	ignored("there is no kops state store or channel; remove it", "channel configBase configStore keyStore secretStore target project"),
	ignored("kubeadm runs one etcd member on each control-plane machine, on its root volume, and takes no backups; remove it, and back etcd up yourself", "etcdClusters"),
	ignored("a group's subnets say whether it is public, and a Bastion group makes the bastion; remove it", "topology.masters topology.nodes topology.bastion"),
	ignored("machines reach the API through its load balancer; remove it", "masterInternalName api.loadBalancer.useForInternalApi gossipConfig dnsControllerGossipConfig"),
	ignored("machines always run containerd, and keep their image's time and update settings; remove it", "containerRuntime docker ntp updatePolicy"),
	ignored("roles always have least privilege; remove it", "iam.legacy"),
	ignored("the region follows from the zone; remove it", "subnets[].region"),
	refused("this add-on is not installed; remove it, and apply a HelmChartProxy for its chart", `addons awsLoadBalancerController certManager clusterAutoscaler externalDns
		karpenter metricsServer nodeProblemDetector nodeTerminationHandler podIdentityWebhook snapshotController`),
	refused("this network plug-in is not installed; choose cilium, calico or flannel, or `cni: {}` to install your own", `networking.amazonvpc networking.canal
		networking.classic networking.external networking.gce networking.kindnet networking.kopeio networking.kubenet networking.kuberouter networking.lyftvpc
		networking.romana networking.weave`),
	refused("hooks are not implemented; use additionalUserData on the groups", "hooks"),
	refused("Bulkhead builds IPv4 clusters in one range; remove it", "additionalNetworkCIDRs subnets[].ipv6CIDR"),
	[]rules.Field{{Path: "spec.authorization.alwaysAllow", Support: rules.Refused, Switch: true, Advice: "kubeadm clusters use RBAC; write `rbac: {}`"}},
	refused(notImplemented, `DisableSubnetTags api.loadBalancer.accessLog api.loadBalancer.idleTimeoutSeconds api.loadBalancer.securityGroupOverride
		api.loadBalancer.sslCertificate api.loadBalancer.sslPolicy api.loadBalancer.subnets[].allocationId api.loadBalancer.subnets[].privateIPv4Address
		authentication containerd.address containerd.gvisor containerd.installCriCtl containerd.installNerdCtl containerd.nri containerd.nvidiaGPU
		containerd.packages containerd.root containerd.runc.packages containerd.selinuxEnabled containerd.skipInstall containerd.state
		containerd.useECRCredentialsForMirrors egressProxy encryptionConfig iam.serviceAccountExternalPermissions iam.useServiceAccountExternalPermissions
		isolateMasters kubeDNS nodeAuthorization serviceAccountIssuerDiscovery subnets[].additionalRoutes subnets[].publicIP useHostCertificates warmPool`),
)

var groupFields = slices.Concat(
	implemented(`additionalSecurityGroups additionalUserData associatePublicIp capacityRebalance cloudLabels detailedInstanceMonitoring externalLoadBalancers
		fileAssets iam image instanceMetadata instanceProtection kubelet machineType maxInstanceLifetime maxPrice maxSize minSize mixedInstancesPolicy
		nodeLabels packages role rollingUpdate rootVolumeEncryption rootVolumeEncryptionKey rootVolumeIops rootVolumeSize rootVolumeThroughput
		rootVolumeType subnets suspendProcesses sysctlParameters taints tenancy volumeMounts volumes`),
	ignored("the zones follow from the subnets; remove it", "zones"),
	ignored("it only steers parts of kops that are not here; remove it", "autoscale autoscalePriority compressUserData gcpProvisioningModel updatePolicy"),
	ignored("a root volume always goes with its instance; remove it", "rootVolumeDeleteOnTermination"),
	[]rules.Field{
		{Path: "spec.volumes[].deleteOnTermination", Support: rules.Refused, Switch: true, Allowed: []any{true}, Advice: "a volume goes with its instance, or it would leak; remove it"},
		{Path: "spec.manager", Support: rules.Refused, Allowed: []any{"CloudGroup"}, Advice: "a group is always a scaling group; remove it"},
	},
	refused("hooks are not implemented; use additionalUserData", "hooks"),
	refused(notImplemented, `containerd cpuCredits guestAccelerators instanceInterruptionBehavior mixedInstancesPolicy.instanceRequirements
		rootVolumeOptimization securityGroupOverride spotDurationInMinutes warmPool`),
)
