package awssim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// account is everything that a snapshot holds.
type account struct {
	Version  int
	Sequence int
	Regions  map[string]*region
	Events   []event

	// Images and key pairs are offered in every region, as a machine template names no region.
	Images   table[*image]
	KeyPairs table[*keyPair]
	// ImageLookups makes a search by owner and name find an image, whatever it asks for.
	ImageLookups bool
	// Withheld names what Stock must leave out.
	Withheld []string

	Roles    table[*Role]
	Policies table[*Policy]
	Profiles table[*Profile]
	// Parameters are offered in every region, as the images that they name are.
	Parameters  table[*parameter]
	HostedZones table[*hostedZone]
	// Sessions maps an assumed role's access key to its ARN.
	Sessions map[string]string
}

type region struct {
	Name   string
	Zones  []string
	Tokens map[string]tokenUse

	VPCs             table[*VPC]
	Subnets          table[*Subnet]
	InternetGateways table[*InternetGateway]
	Addresses        table[*Address]
	NATGateways      table[*NATGateway]
	RouteTables      table[*RouteTable]
	Endpoints        table[*endpoint]
	Groups           table[*SecurityGroup]
	Interfaces       table[*Interface]
	Instances        table[*Instance]
	Volumes          table[*Volume]
	Balancers        table[*Balancer]
	TargetGroups     table[*TargetGroup]
	Listeners        table[*Listener]
	ClassicBalancers table[*ClassicBalancer]
	Secrets          table[*Secret]
	ScalingGroups    table[*ScalingGroup]

	EKSClusters                       table[*eksCluster]
	LaunchTemplates                   table[*launchTemplate]
	Repositories                      table[*repository]
	ScansInstances, ScansRepositories bool
}

func (a *account) region(name string) *region {
	if a.Regions[name] == nil {
		put(&a.Regions, name, &region{Name: name, Zones: []string{name + "a", name + "b", name + "c"}})
	}
	return a.Regions[name]
}

func (a *account) regions() []*region {
	return slices.SortedFunc(maps.Values(a.Regions), func(x, y *region) int { return cmp.Compare(x.Name, y.Name) })
}

// Resource is what all simulated resources have in common.
type Resource struct {
	// ID is what the resource's own service knows it by: an id, an ARN or a name.
	ID       string
	Region   string            `json:",omitempty"`
	Tags     map[string]string `json:",omitempty"`
	Sequence int
	Created  time.Time
	// Visible is when reads start to show it.
	Visible time.Time `json:",omitzero"`
	// Stocked is true for what was there before Bulkhead acted.
	Stocked bool `json:",omitempty"`
}

func (r *Resource) base() *Resource { return r }

type stored interface{ base() *Resource }

// table holds one kind of resource by id.
type table[T stored] map[string]T

func (t *table[T]) add(item T) T {
	put(t, item.base().ID, item)
	return item
}

// all lists the table, oldest first.
func (t table[T]) all() []T {
	return t.where(func(T) bool { return true })
}

func (t table[T]) where(keep func(T) bool) []T {
	var items []T
	for _, item := range t {
		if keep(item) {
			items = append(items, item)
		}
	}
	slices.SortFunc(items, func(x, y T) int { return cmp.Compare(x.base().Sequence, y.base().Sequence) })
	return items
}

func (t table[T]) first(match func(T) bool) (found T, ok bool) {
	if items := t.where(match); len(items) > 0 {
		return items[0], true
	}
	return found, false
}

func (t table[T]) has(match func(T) bool) bool {
	_, ok := t.first(match)
	return ok
}

func (t table[T]) subset(keep func(T) bool) table[T] {
	kept := maps.Clone(t)
	kept.drop(func(item T) bool { return !keep(item) })
	return kept
}

func (t table[T]) drop(match func(T) bool) {
	maps.DeleteFunc(t, func(_ string, item T) bool { return match(item) })
}

// put sets a key in a map that may be nil.
func put[M ~map[string]V, V any](m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}

func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

// unique returns hex digits that are the same in every run, and say nothing of the order of creation.
func (r *request) unique(digits int) string {
	r.account.Sequence++
	return digest(r.account.Sequence)[:digits]
}

func (r *request) newID(prefix string) string { return prefix + "-0" + r.unique(16) }

func isID(id, prefix string) bool { return strings.HasPrefix(id, prefix+"-") }

func (r *request) newResource(id string, tags map[string]string) Resource {
	r.account.Sequence++
	created := Resource{ID: id, Region: r.Name, Tags: maps.Clone(tags), Sequence: r.account.Sequence, Created: r.now}
	if !r.byHand && r.readLag > 0 {
		created.Visible = r.now.Add(r.readLag)
	}
	return created
}

func (r *request) sees(item stored) bool {
	return r.byHand || !r.now.Before(item.base().Visible)
}

func (r *request) arn(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, r.Name, AccountID, resource)
}

func each[In, Out any](items []In, convert func(In) Out) []Out {
	var out []Out
	for _, item := range items {
		out = append(out, convert(item))
	}
	return out
}

func without[T comparable](items []T, unwanted ...T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(unwanted, item) })
}

func union[T comparable](items []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// text is the SDK's optional string, absent when empty.
func text(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// assign overwrites a field if the request set it.
func assign[T any](field, given *T) {
	if given != nil {
		*field = *given
	}
}
