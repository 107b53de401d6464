package openstackrules

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// move is a field that v1beta1 keeps in another place. Both directions follow from one list, so they cannot disagree.
type move struct {
	// within is a pattern for the maps that hold the field, and is empty for the spec itself.
	within        string
	older, stored string
	// negated is for a "disable" switch that became an "enable" switch.
	negated bool
}

var machineMoves = []move{
	{older: "flavor", stored: "flavor.filter.name"},
	{older: "flavorID", stored: "flavor.id"},
	{within: "ports[]", older: "disablePortSecurity", stored: "enablePortSecurity", negated: true},
}

var clusterMoves = append([]move{
	{older: "apiServerPort", stored: "apiServer.port"},
	{older: "apiServerFixedIP", stored: "apiServer.fixedIP"},
	{older: "apiServerFloatingIP", stored: "apiServer.floatingIP"},
	{older: "disableAPIServerFloatingIP", stored: "apiServer.enableFloatingIP", negated: true},
	{older: "apiServerLoadBalancer", stored: "apiServer.managedLoadBalancer"},
	{older: "networkMTU", stored: "managedNetwork.mtu"},
	{older: "disablePortSecurity", stored: "managedNetwork.enablePortSecurity", negated: true},
	{older: "externalRouterIPs", stored: "managedRouter.externalIPs"},
	{older: "disableExternalNetwork", stored: "enableExternalNetwork", negated: true},
	{within: "managedSecurityGroups", older: "allNodesSecurityGroupRules", stored: "clusterNodesSecurityGroupRules"},
}, below("bastion.spec", machineMoves)...)

func below(parent string, moves []move) []move {
	moves = slices.Clone(moves)
	for i := range moves {
		moves[i].within = strings.TrimSuffix(parent+"."+moves[i].within, ".")
	}
	return moves
}

// statusForm converts a status. Either function may be nil.
type statusForm struct{ toStored, fromStored func(status map[string]any) }

func versions(spec string, moves []move, status statusForm) map[string]rules.Version {
	moves = below(spec, moves)
	renamed := map[string][]string{}
	for _, m := range moves {
		if name := m.stored[strings.LastIndex(m.stored, ".")+1:]; name != m.older {
			renamed[name] = append(renamed[name], m.older)
		}
	}
	convertStatus := func(obj map[string]any, convert func(map[string]any)) {
		if held := jsonform.Map(obj, "status"); held != nil && convert != nil {
			convert(held)
		}
	}
	return map[string]rules.Version{"v1beta1": {
		Renamed: renamed,
		ToStored: func(obj map[string]any, found *rules.Findings) {
			for _, m := range moves {
				jsonform.Each(obj, nil, m.within, func(path *field.Path, parent map[string]any) { m.toStored(path, parent, found) })
			}
			convertStatus(obj, status.toStored)
		},
		FromStored: func(obj map[string]any) error {
			for _, m := range slices.Backward(moves) {
				jsonform.Each(obj, nil, m.within, func(_ *field.Path, parent map[string]any) {
					put(parent, m.older, m.carried(take(parent, m.stored)))
				})
			}
			convertStatus(obj, status.fromStored)
			return nil
		},
	}}
}

func (m move) toStored(path *field.Path, parent map[string]any, found *rules.Findings) {
	value := take(parent, m.older)
	if _, isBool := value.(bool); m.negated && value != nil && !isBool {
		found.Refuse(path.Child(m.older), "must be true or false; write it without quotes")
		return
	}
	if _, isMap := value.(map[string]any); isMap && m.older == "flavor" {
		found.Refuse(path.Child(m.older), "is a name in v1beta1; write just the name, or change apiVersion to v1beta2")
		return
	}
	if value != nil && jsonform.At(parent, m.stored) != nil {
		found.Refuse(path.Child(m.older), "is also given as %s, which is its name in v1beta2; keep only one", m.stored)
	}
	put(parent, m.stored, m.carried(value))
}

func (m move) carried(value any) any {
	if on, isBool := value.(bool); isBool && m.negated {
		return !on
	}
	return value
}

// take removes and returns the value at a dotted path. Maps that are left empty go too.
func take(parent map[string]any, path string) any {
	name, rest, nested := strings.Cut(path, ".")
	value := parent[name]
	if !nested {
		delete(parent, name)
		return value
	}
	inner, isMap := value.(map[string]any)
	if !isMap {
		return nil
	}
	if value = take(inner, rest); len(inner) == 0 {
		delete(parent, name)
	}
	return value
}

// put sets the value at a dotted path, unless it is nil.
func put(parent map[string]any, path string, value any) {
	name, rest, nested := strings.Cut(path, ".")
	switch {
	case value == nil:
	case !nested:
		parent[name] = value
	default:
		inner, isMap := parent[name].(map[string]any)
		if !isMap {
			inner = map[string]any{}
			parent[name] = inner
		}
		put(inner, rest, value)
	}
}

var machineStatus = statusForm{
	toStored: func(status map[string]any) {
		for _, name := range []string{"ready", "failureReason", "failureMessage"} {
			delete(status, name)
		}
	},
	fromStored: func(status map[string]any) { put(status, "ready", jsonform.At(status, "initialization.provisioned")) },
}

var clusterStatus = statusForm{
	toStored: func(status map[string]any) {
		machineStatus.toStored(status)
		put(status, "apiServerManagedLoadBalancer", take(status, "apiServerLoadBalancer"))
		byName, _ := take(status, "failureDomains").(map[string]any)
		var zones []any
		for _, name := range jsonform.Keys(byName) {
			zone := map[string]any{"name": name}
			details, _ := byName[name].(map[string]any)
			maps.Copy(zone, details)
			zones = append(zones, zone)
			status["failureDomains"] = zones
		}
	},
	fromStored: func(status map[string]any) {
		machineStatus.fromStored(status)
		put(status, "apiServerLoadBalancer", take(status, "apiServerManagedLoadBalancer"))
		byName := map[string]any{}
		jsonform.Each(take(status, "failureDomains"), nil, "[]", func(_ *field.Path, zone map[string]any) {
			name, _ := take(zone, "name").(string)
			byName[name] = zone
			status["failureDomains"] = byName
		})
	},
}
