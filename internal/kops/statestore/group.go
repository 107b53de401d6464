package statestore

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Role is what a group's instances are for, as kops prints it.
type Role string

// The roles, in the order in which they are rolled.
const (
	Bastion      Role = "Bastion"
	ControlPlane Role = "ControlPlane"
	APIServer    Role = "APIServer"
	Node         Role = "Node"
)

// Roles lists the roles in the order in which they are rolled.
var Roles = []Role{Bastion, ControlPlane, APIServer, Node}

// ParseRole takes any of kops's spellings, and returns "" for another word.
func ParseRole(word string) Role {
	word = strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(word), "-", ""), "s")
	for _, role := range Roles {
		if strings.EqualFold(word, string(role)) {
			return role
		}
	}
	if word == "master" {
		return ControlPlane
	}
	return ""
}

// Lower returns the role as kops writes it in tags and flags.
func (r Role) Lower() string {
	if r == ControlPlane {
		return "control-plane"
	}
	return strings.ToLower(string(r))
}

// Group is an instance group's document, and the parts of it that commands act on.
type Group struct {
	Document
	Name string
	Spec GroupSpec

	file File
}

// GroupSpec is the part of an InstanceGroup's spec that commands act on, or whose type is checked.
type GroupSpec struct {
	Role                 string            `json:"role"`
	Manager              string            `json:"manager"`
	Image                string            `json:"image"`
	MachineType          string            `json:"machineType"`
	MinSize              *int32            `json:"minSize"`
	MaxSize              *int32            `json:"maxSize"`
	Subnets              []string          `json:"subnets"`
	MixedInstancesPolicy *MixedInstances   `json:"mixedInstancesPolicy"`
	RollingUpdate        RollingUpdate     `json:"rollingUpdate"`
	CloudLabels          map[string]string `json:"cloudLabels"`
	NodeLabels           map[string]string `json:"nodeLabels"`
	Taints               []string          `json:"taints"`

	RootVolumeSize           *int32   `json:"rootVolumeSize"`
	RootVolumeType           string   `json:"rootVolumeType"`
	MaxPrice                 string   `json:"maxPrice"`
	AdditionalSecurityGroups []string `json:"additionalSecurityGroups"`
}

// MixedInstances lets a group launch several machine types.
type MixedInstances struct {
	Instances         []string `json:"instances"`
	OnDemandBase      *int32   `json:"onDemandBase"`
	OnDemandAboveBase *int32   `json:"onDemandAboveBase"`
}

// RollingUpdate says how many instances are replaced at once.
type RollingUpdate struct {
	DrainAndTerminate *bool               `json:"drainAndTerminate"`
	MaxSurge          *intstr.IntOrString `json:"maxSurge"`
	MaxUnavailable    *intstr.IntOrString `json:"maxUnavailable"`
}

func groupOf(document Document) (*Group, rules.Findings) {
	var view struct {
		Metadata struct {
			Labels      map[string]string `json:"labels"`
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
		Spec GroupSpec `json:"spec"`
	}
	found := document.decode(&view)
	return &Group{Document: document, Name: document.name(), Spec: view.Spec}, found
}

// Role returns "" for a role that is not known.
func (g *Group) Role() Role { return ParseRole(g.Spec.Role) }

// Annotation returns the value of an annotation, or "".
func (g *Group) Annotation(key string) string {
	value, _ := jsonform.Map(g.Object, "metadata.annotations")[key].(string)
	return value
}

// Sizes returns the limits of the group's size, with kops's defaults.
func (g *Group) Sizes() (least, most int32) {
	least, most = 1, 1
	if g.Role() == Node {
		least, most = 2, 2
	}
	if g.Spec.MinSize != nil {
		least = *g.Spec.MinSize
	}
	if g.Spec.MaxSize != nil {
		most = *g.Spec.MaxSize
	}
	return least, most
}

// MachineType returns the type to launch. Of a list with commas, kops takes the first.
func (g *Group) MachineType() string {
	first, _, _ := strings.Cut(g.Spec.MachineType, ",")
	return strings.TrimSpace(first)
}
