package statestore

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Cluster is a cluster's document, and the parts of it that commands act on.
type Cluster struct {
	Document
	Name string
	Spec ClusterSpec
}

// ClusterSpec is the part of a Cluster's spec that commands act on.
type ClusterSpec struct {
	CloudProvider          string        `json:"cloudProvider"`
	KubernetesVersion      string        `json:"kubernetesVersion"`
	NetworkID              string        `json:"networkID"`
	NetworkCIDR            string        `json:"networkCIDR"`
	AdditionalNetworkCIDRs []string      `json:"additionalNetworkCIDRs"`
	Subnets                []Subnet      `json:"subnets"`
	SSHAccess              []string      `json:"sshAccess"`
	KubernetesAPIAccess    []string      `json:"kubernetesApiAccess"`
	EtcdClusters           []EtcdCluster `json:"etcdClusters"`
	RollingUpdate          RollingUpdate `json:"rollingUpdate"`

	CloudLabels map[string]string `json:"cloudLabels"`
}

// Subnet is one of a cluster's subnets. ID is set if kops did not make it.
type Subnet struct {
	Name string `json:"name"`
	Zone string `json:"zone"`
	ID   string `json:"id"`
}

// EtcdCluster says which groups hold the members of one etcd cluster.
type EtcdCluster struct {
	Name    string `json:"name"`
	Members []struct {
		InstanceGroup string `json:"instanceGroup"`
	} `json:"etcdMembers"`
}

func clusterOf(name string, document Document) (*Cluster, rules.Findings) {
	var view struct {
		Spec ClusterSpec `json:"spec"`
	}
	found := document.decode(&view)
	return &Cluster{Document: document, Name: name, Spec: view.Spec}, found
}

// zoneRegion also fits local zones, such as us-west-2-lax-1a.
var zoneRegion = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+`)

// Region returns the AWS region that the cluster's subnets are in.
func (c *Cluster) Region() (string, error) {
	if c.Spec.CloudProvider != "aws" {
		return "", fmt.Errorf("cluster %s has spec.cloudProvider %q, and only aws is implemented; use kops for it", c.Name, c.Spec.CloudProvider)
	}
	var found rules.Findings
	region := c.region(&found)
	return region, asError(c.problems(found))
}

func (c *Cluster) region(found *rules.Findings) (region string) {
	path := field.NewPath("spec", "subnets")
	for i, subnet := range c.Spec.Subnets {
		switch its := zoneRegion.FindString(subnet.Zone); {
		case subnet.Zone == "":
		case its == "":
			found.Refuse(path.Index(i).Child("zone"), "%q is not an AWS zone; use a name such as us-west-2a", subnet.Zone)
		case region != "" && its != region:
			found.Refuse(path.Index(i).Child("zone"), "is in %s, and an earlier subnet is in %s; keep them in one region", its, region)
		default:
			region = its
		}
	}
	if region == "" {
		found.Refuse(path, "names no zone, so the region is unknown; give each subnet its zone")
	}
	return region
}

// Zones returns the zones of all the cluster's subnets, in order.
func (c *Cluster) Zones() []string { return c.zones(func(Subnet) bool { return true }) }

// ZonesOf returns the zones of a group's subnets, in order.
func (c *Cluster) ZonesOf(group *Group) []string {
	return c.zones(func(subnet Subnet) bool { return slices.Contains(group.Spec.Subnets, subnet.Name) })
}

func (c *Cluster) zones(wanted func(Subnet) bool) (zones []string) {
	for _, subnet := range c.Spec.Subnets {
		if wanted(subnet) && subnet.Zone != "" {
			zones = append(zones, subnet.Zone)
		}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

func (c *Cluster) checkSubnet(path *field.Path, name string, found *rules.Findings) {
	var names []string
	for _, subnet := range c.Spec.Subnets {
		names = append(names, subnet.Name)
	}
	if !slices.Contains(names, name) {
		found.Refuse(path, "cluster %s has no subnet %q; choose from %s", c.Name, name, strings.Join(names, ", "))
	}
}
