package openstackrules

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

func checkGroups(groups *infrav1.ManagedSecurityGroups, found *rules.Findings) {
	if groups == nil {
		return
	}
	path := specPath.Child("managedSecurityGroups")
	checkEach(path.Child("clusterNodesSecurityGroupRules"), groups.ClusterNodesSecurityGroupRules, checkRule, found)
	checkEach(path.Child("controlPlaneNodesSecurityGroupRules"), groups.ControlPlaneNodesSecurityGroupRules, checkRule, found)
	checkEach(path.Child("workerNodesSecurityGroupRules"), groups.WorkerNodesSecurityGroupRules, checkRule, found)
}

func checkRule(path *field.Path, rule *infrav1.SecurityGroupRule, found *rules.Findings) {
	if rule.RemoteIPPrefix != "" {
		checkRange(path.Child("remoteIPPrefix"), rule.RemoteIPPrefix, true, found)
		if isIPv6 := strings.Contains(rule.RemoteIPPrefix, ":"); rule.EtherType != "" && isIPv6 != (rule.EtherType == "IPv6") {
			found.Refuse(path.Child("etherType"), "does not suit %q; change one of them", rule.RemoteIPPrefix)
		}
	}
	if byRange, byID, byRole := rule.RemoteIPPrefix != "", rule.RemoteGroupID != "", len(rule.RemoteManagedGroups) > 0; (byRange && byID) || (byRole && (byRange || byID)) {
		found.Refuse(path, "has more than one of remoteIPPrefix, remoteGroupID and remoteManagedGroups; write a rule for each")
	}
	if len([]rune(cmp.Or(rule.Description, rule.Name))) > longestText {
		found.Refuse(path.Child("description"), "is too long; keep it to %d characters", longestText)
	}
	low, high := ptr.Deref(rule.PortRangeMin, -1), ptr.Deref(rule.PortRangeMax, -1)
	switch protocol := strings.ToLower(rule.Protocol); {
	case rule.PortRangeMin == nil && rule.PortRangeMax == nil:
	case protocol == "" || protocol == "any":
		found.Refuse(path.Child("protocol"), "is required with a port range; write tcp or udp")
	case strings.Contains(protocol, "icmp") || protocol == "1" || protocol == "58":
		if low < 0 || low > 255 || high > 255 {
			found.Refuse(path.Child("portRangeMin"), "for ICMP the range holds a type and an optional code; write each from 0 to 255")
		}
	case low < 1 || high > highestPort || high < low:
		found.Refuse(path.Child("portRangeMin"), "the range is not valid; set both portRangeMin and portRangeMax, in order, from 1 to %d", highestPort)
	}
}
