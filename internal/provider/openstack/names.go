package openstack

import (
	"fmt"
	"strings"

	infrav1 "github.com/bulkhead/bulkhead/api/openstack/v1beta2"
	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// Keys are stored in journals and in the marks of resources, so they must never change.
// The first part of each, after a bastion's prefix, tells the kind.
const (
	networkKey   plan.Key = "network"
	subnetKey    plan.Key = "subnet"
	routerKey    plan.Key = "router"
	interfaceKey plan.Key = "router-interface"
	groupKey     plan.Key = "security-group"
	balancerKey  plan.Key = "load-balancer"
	addressKey   plan.Key = "floating-ip"
	serverKey    plan.Key = "server"
	portKey      plan.Key = "port"
	volumeKey    plan.Key = "volume"

	apiAddressKey = addressKey + "/api"
	bastionPrefix = "bastion-"
)

// The roles that have a managed security group.
const (
	controlPlaneRole = "controlplane"
	workerRole       = "worker"
	bastionRole      = "bastion"
)

const defaultAPIPort = 6443

func subKey(key plan.Key, name any) plan.Key { return plan.Key(fmt.Sprint(key, "/", name)) }

func kindOf(key plan.Key) plan.Key {
	kind, rest, _ := strings.Cut(string(key), "/")
	if strings.HasPrefix(kind, bastionPrefix) {
		kind, _, _ = strings.Cut(rest, "/")
	}
	return plan.Key(kind)
}

// clusterNames gives the names that Cluster API's OpenStack provider uses. They are for people only.
type clusterNames string

func namesOf(namespace, cluster string) clusterNames { return clusterNames(namespace + "-" + cluster) }

func (n clusterNames) network() string  { return "k8s-clusterapi-cluster-" + string(n) }
func (n clusterNames) balancer() string { return n.network() + "-kubeapi" }
func (n clusterNames) bastion() string  { return string(n) + "-bastion" }

func (n clusterNames) group(role string) string {
	return "k8s-cluster-" + string(n) + "-secgroup-" + role
}

func (n clusterNames) listener(port int32) string { return fmt.Sprint(n.balancer(), "-", port) }

func clusterMark(infra *infrav1.OpenStackCluster) cloud.Mark {
	return cloud.Mark{Owner: cloud.Fit(infra.Annotations[contract.OwnerAnnotation]), Cluster: cloud.Fit(infra.Namespace + "/" + infra.Name)}
}

func machineMark(infra *infrav1.OpenStackCluster, machine string) cloud.Mark {
	mark := clusterMark(infra)
	mark.Machine = cloud.Fit(machine)
	return mark
}
