package openstack

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// bastionKeys returns the prefix of the keys of the wanted bastion. It holds a digest of the settings that
// cannot change in place, so that the resources of an earlier bastion simply stop being wanted.
func bastionKeys(bastion *infrav1.Bastion) string {
	spec := reduce(bastion.Spec)
	spec.SecurityGroups, spec.Tags = nil, nil
	// A map is encoded in order of name, so the digest does not depend on the order of Go fields.
	fixed, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	digest := sha256.Sum256([]byte(asJSON([]any{fixed, bastion.AvailabilityZone, bastion.FloatingIP})))
	return fmt.Sprintf("%s%x/", bastionPrefix, digest[:4])
}

func isBastions(key plan.Key) bool {
	return strings.HasPrefix(string(key), bastionPrefix) || strings.HasPrefix(string(key), string(subKey(addressKey, bastionRole))) ||
		key == subKey(groupKey, bastionRole)
}

func (c *clusterPlanner) planBastion(mayRelaunch relaunchRule) {
	if !hasBastion(c.spec) {
		c.removeKeys(isBastions)
		return
	}
	bastion, prefix := c.spec.Bastion, bastionKeys(c.spec.Bastion)
	floatingKey := subKey(addressKey, strings.TrimSuffix(bastionRole+"-"+bastion.FloatingIP, "-"))
	var removals []plan.Key
	// A bastion that works is not given up for one that cannot be launched.
	if !c.around.bastion.blocked {
		removals = c.removeKeys(func(key plan.Key) bool {
			return isBastions(key) && !strings.HasPrefix(string(key), prefix) && key != floatingKey && key != c.groups[bastionRole].key
		})
	}
	c.bastion = c.planServer(serverRequest{
		prefix: prefix, name: c.names.bastion(), zone: bastion.AvailabilityZone, spec: bastion.Spec, clusterTags: c.spec.Tags,
		site: c.site, group: c.groups[bastionRole], parts: c.around.bastion, after: removals, mayRelaunch: mayRelaunch,
	})
	c.status.Bastion = infrav1.BastionStatus{
		ID: c.bastion.server.ID, Name: c.names.bastion(), SSHKeyName: bastion.Spec.SSHKeyName,
		State: c.bastion.server.Status, Resources: c.bastion.resources(),
	}
	if addresses := c.bastion.addresses(); len(addresses) > 0 {
		c.status.Bastion.IP = addresses[0]
	}
	if c.around.external.ID == "" {
		return
	}
	address := c.planAddress(floatingKey, bastion.FloatingIP, specPath.Child("bastion", "floatingIP"))
	c.status.Bastion.FloatingIP = address.Address
	if len(c.bastion.portHandles) > 0 {
		c.planAssociation(floatingKey, address, c.bastion.portHandles[0])
	}
}
