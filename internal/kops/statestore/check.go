package statestore

import (
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var specPath = field.NewPath("spec")

// shape is a JSON type, in the words of an error.
type shape string

const (
	text    shape = "text, in quotes if it looks like a number"
	number  shape = "a whole number without quotes"
	boolean shape = "true or false without quotes"
	list    shape = "a list"
	mapping shape = "a map"
)

// groupFields gives the type of each field of a group's spec. One wrong type stops kops from listing any group.
var groupFields = func() map[string]shape {
	fields := map[string]shape{}
	for shape, names := range map[shape]string{
		text: `cpuCredits gcpProvisioningModel image instanceInterruptionBehavior machineType manager maxInstanceLifetime maxPrice
			role rootVolumeEncryptionKey rootVolumeType securityGroupOverride tenancy updatePolicy`,
		number: `autoscalePriority maxSize minSize rootVolumeIops rootVolumeSize rootVolumeThroughput spotDurationInMinutes`,
		boolean: `associatePublicIp autoscale capacityRebalance compressUserData detailedInstanceMonitoring instanceProtection
			rootVolumeDeleteOnTermination rootVolumeEncryption rootVolumeOptimization`,
		list: `additionalSecurityGroups additionalUserData externalLoadBalancers fileAssets guestAccelerators hooks packages subnets
			suspendProcesses sysctlParameters taints volumeMounts volumes zones`,
		mapping: `cloudLabels containerd iam instanceMetadata kubelet mixedInstancesPolicy nodeLabels rollingUpdate warmPool`,
	} {
		for _, name := range strings.Fields(names) {
			fields[name] = shape
		}
	}
	return fields
}()

func shapeOf(value any) shape {
	switch value.(type) {
	case string:
		return text
	case int64:
		return number
	case bool:
		return boolean
	case []any:
		return list
	case map[string]any:
		return mapping
	}
	return ""
}

// Check returns what would keep kops or Bulkhead from acting on a stored group.
func (g *Group) Check(cluster *Cluster) error {
	return asError(g.problems(checkGroup(g.Document, g.Document, cluster)))
}

// checkGroup takes an empty old document for a new group.
func checkGroup(document, old Document, cluster *Cluster) rules.Findings {
	found := checkShapes(document, old)
	group, unreadable := groupOf(document)
	for _, finding := range unreadable.Errors {
		if !slices.ContainsFunc(found.Errors, func(f rules.Finding) bool { return jsonform.Within(finding.Field, f.Field) }) {
			found.Errors = append(found.Errors, finding)
		}
	}
	if len(found.Errors) > 0 {
		return found
	}
	// kops reads only its own spellings in a document.
	if !slices.Contains([]string{"Master", "ControlPlane", "APIServer", "Node", "Bastion"}, group.Spec.Role) {
		found.Refuse(specPath.Child("role"), "%q is not a role; write Master, APIServer, Node or Bastion", group.Spec.Role)
	} else if was := jsonform.Text(old.Object, "spec.role"); ParseRole(was) != "" && ParseRole(was) != group.Role() {
		found.Refuse(specPath.Child("role"), "cannot be changed from %s, since the scaling group's name depends on it; make a new group, and delete this one", was)
	}
	switch least, most := group.Sizes(); {
	case least < 0:
		found.Refuse(specPath.Child("minSize"), "cannot be negative; write 0 or more")
	case most < least:
		found.Refuse(specPath.Child("maxSize"), "%d is less than minSize, %d; set both, with maxSize no smaller", most, least)
	case group.Role() == ControlPlane && most > 1:
		found.Refuse(specPath.Child("maxSize"), "a control-plane group has etcd volumes for one instance; add groups instead")
	}
	for i, name := range group.Spec.Subnets {
		cluster.checkSubnet(specPath.Child("subnets").Index(i), name, &found)
	}
	group.Spec.RollingUpdate.check(&found)
	return found
}

func checkShapes(document, old Document) (found rules.Findings) {
	spec, before := jsonform.Map(document.Object, "spec"), jsonform.Map(old.Object, "spec")
	for _, name := range jsonform.Keys(spec) {
		path := jsonform.Child(specPath, name)
		want, known := groupFields[name]
		_, wasThere := before[name]
		if known && spec[name] != nil && shapeOf(spec[name]) != want {
			found.Refuse(path, "has the wrong type; write %s", want)
		} else if !known && !wasThere {
			advice := "check its spelling"
			if nearest, ok := rules.Nearest(name, jsonform.Keys(groupFields)); ok {
				advice = "did you mean " + nearest + "?"
			}
			found.Warn(path, "is not a field that Bulkhead knows, and is stored as it is; %s", advice)
		}
	}
	return found
}

func (r RollingUpdate) check(found *rules.Findings) {
	found.Amount(specPath.Child("rollingUpdate", "maxSurge"), r.MaxSurge)
	found.Amount(specPath.Child("rollingUpdate", "maxUnavailable"), r.MaxUnavailable)
}

// checkCluster takes an empty old document for a new cluster.
func checkCluster(document, old Document) rules.Findings {
	cluster, found := clusterOf(document.name(), document)
	if len(found.Errors) > 0 {
		return found
	}
	switch cluster.Spec.CloudProvider {
	case "":
		found.Refuse(specPath.Child("cloudProvider"), "is missing; write aws")
	case "aws":
		cluster.region(&found)
	}
	cluster.Spec.RollingUpdate.check(&found)
	checkAccess(specPath.Child("sshAccess"), cluster.Spec.SSHAccess, &found)
	checkAccess(specPath.Child("kubernetesApiAccess"), cluster.Spec.KubernetesAPIAccess, &found)
	if old.Object == nil {
		return found
	}
	// A name is not an identity: a document for another network describes another cluster.
	const advice = "the stored cluster of this name is in %s; give a new cluster a name of its own"
	stored, _ := clusterOf(cluster.Name, old)
	if was := stored.Spec.NetworkID; was != "" && was != cluster.Spec.NetworkID {
		found.Refuse(specPath.Child("networkID"), advice, was)
	}
	if was, err := stored.Region(); err == nil {
		if region, err := cluster.Region(); err == nil && region != was {
			found.Refuse(specPath.Child("subnets"), advice, was)
		}
	}
	return found
}

func checkAccess(path *field.Path, sources []string, found *rules.Findings) {
	for i, source := range sources {
		if _, err := netip.ParsePrefix(source); err != nil && !strings.HasPrefix(source, "pl-") {
			found.Refuse(path.Index(i), "%q is not a range; write it like 192.0.2.0/24", source)
		}
	}
}
