package awssim

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// Running lists the instances that have power, oldest first.
func (c *Cloud) Running() []sim.Instance {
	var fleet []sim.Instance
	c.view(func() {
		var powered []*Instance
		for _, r := range c.account.Regions {
			powered = append(powered, r.Instances.where(func(i *Instance) bool { return i.State == running })...)
		}
		slices.SortFunc(powered, func(a, b *Instance) int { return cmp.Compare(a.Sequence, b.Sequence) })
		fleet = each(powered, func(i *Instance) sim.Instance {
			return sim.Instance{
				ID: i.ID, ProviderID: "aws:///" + i.Zone + "/" + i.ID, Hostname: i.Hostname, Zone: i.Zone,
				Address: c.account.Regions[i.Region].primary(i).PrivateIP, StartedAt: i.Started, UserData: bytes.Clone(i.BootData),
			}
		})
	})
	return fleet
}

// Backends lists the running instances that traffic to a balancer's name or an instance's address reaches.
func (c *Cloud) Backends(host string, port int) []string {
	var ids []string
	c.view(func() {
		for _, r := range c.account.regions() {
			for _, id := range r.behind(host, int32(port)) {
				if r.Instances[id].State == running {
					ids = union(ids, id)
				}
			}
		}
	})
	return ids
}

func (r *region) behind(host string, port int32) []string {
	if balancer, found := r.Balancers.first(func(b *Balancer) bool { return strings.EqualFold(b.DNSName, host) }); found {
		listener, listens := r.listenerOn(balancer.ID, port)
		if !listens || balancer.State != "active" {
			return nil
		}
		return each(r.TargetGroups[listener.TargetGroup].Targets, func(t Target) string { return t.ID })
	}
	if balancer, found := r.ClassicBalancers.first(func(b *ClassicBalancer) bool { return strings.EqualFold(b.DNSName, host) }); found {
		if _, listens := balancer.Listeners[port]; !listens {
			return nil
		}
		return balancer.Instances
	}
	return each(r.Instances.where(func(i *Instance) bool {
		eni := r.primary(i)
		return host != "" && (host == eni.PrivateIP || host == eni.PublicIP || host == i.Hostname)
	}), idOf)
}

var secretPrefix = regexp.MustCompile(`aws\.cluster\.x-k8s\.io/[\w-]+`)

// bootData is what cloud-init ends up with at first boot: the user data itself, or the secrets that it names.
func (r *request) bootData(i *Instance) []byte {
	data := unpack(i.UserData)
	prefix := secretPrefix.Find(data)
	if prefix == nil || bytes.HasPrefix(data, []byte("#cloud-config")) || bytes.HasPrefix(data, []byte("## template:")) {
		return data
	}
	if i.Profile == "" {
		return nil // Without a profile, the instance has no credentials to read secrets with.
	}
	var packed []byte
	for n := 0; ; n++ {
		chunk := r.Secrets[fmt.Sprintf("%s-%d", prefix, n)]
		if chunk == nil || !chunk.Deleted.IsZero() {
			return unpack(packed)
		}
		packed = append(packed, chunk.Value...)
	}
}

// unpack undoes gzip, if data has it. Damaged data gives nothing.
func unpack(data []byte) []byte {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	const limit = 16 << 20
	plain, err := io.ReadAll(io.LimitReader(reader, limit))
	if err != nil {
		return nil
	}
	return plain
}
