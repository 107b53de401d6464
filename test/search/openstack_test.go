package search

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/sandbox/openstacksim"
	"github.com/bulkhead/bulkhead/test/world"
)

const cloudsYAML = `clouds: {demo: {auth: {auth_url: "https://keystone.invalid/v3", application_credential_id: id, application_credential_secret: secret}}}`

var openStackKinds = []string{
	"networks", "subnets", "routers", "ports", "floatingips", "security-groups", "security-group-rules",
	"loadbalancers", "listeners", "pools", "healthmonitors", "members", "servers", "volumes",
}

type openStackCloud struct {
	*openstacksim.Cloud
	t *testing.T
}

// newOpenStack starts with a stranger's network that has the subject's name.
func newOpenStack(t *testing.T, w *world.World) cloud {
	c := openStackCloud{w.OpenStack, t}
	_, err := openstack.Networks.Create(t.Context(), c.byHand(), openstack.Fields{"name": "k8s-clusterapi-cluster-default-" + subjectName})
	must(t, err)
	return c
}

func (c openStackCloud) byHand() *openstack.Account {
	account, err := openstack.NewConnector(c.Cloud).Connect(c.t.Context(), openstack.Credentials{CloudsYAML: []byte(cloudsYAML), Cloud: "demo"})
	must(c.t, err)
	return account
}

func (c openStackCloud) intercept(decide func(string, bool) effect) {
	c.Intercept(func(call openstacksim.Call) openstacksim.Verdict {
		e := decide(call.String(), call.Writes())
		verdict := openstacksim.Verdict{Unreachable: e.refusal == unreachable, DropReply: e.dropReply, After: e.after, Message: "try again"}
		verdict.Status = map[refusal]int{throttled: http.StatusTooManyRequests, serverError: http.StatusInternalServerError, expired: http.StatusUnauthorized}[e.refusal]
		if e.absent != nil {
			verdict.Edit = func(body openstacksim.Item) { removeKeys("", map[string]any(body), once(e.absent)) }
		}
		return verdict
	})
}

func removeKeys(path string, value any, absent func(string) bool) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			removeKeys(path, item, absent)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if absent(path + "." + key) {
				delete(value, key)
			} else {
				removeKeys(path+"."+key, value[key], absent)
			}
		}
	}
}

func (c openStackCloud) degrade(lag time.Duration, pageSize int) {
	c.DelayLists(lag)
	c.SetPageSize(pageSize)
}

func (c openStackCloud) resources() map[string]string {
	kinds := map[string]string{}
	for _, kind := range openStackKinds {
		for _, item := range c.All(kind) {
			kinds[item.ID()] = kind
		}
	}
	return kinds
}

func (c openStackCloud) protect(bool) func() []string {
	before := map[string]openstacksim.Item{}
	for _, kind := range openStackKinds {
		for _, item := range c.All(kind) {
			before[item.ID()] = item
		}
	}
	return func() (touched []string) {
		for _, kind := range openStackKinds {
			for _, item := range c.All(kind) {
				if was, foreign := before[item.ID()]; foreign && !reflect.DeepEqual(was, item) {
					touched = append(touched, kind+" "+item.Text("name"))
				}
			}
		}
		return touched
	}
}

func (c openStackCloud) meddle(n int, spared map[string]string) string {
	account, ctx := c.byHand(), c.t.Context()
	acts := []struct {
		kind, verb string
		do         func(id string) error
	}{
		{"servers", "deleted", func(id string) error { return openstack.Servers.Delete(ctx, account, id) }},
		{"security-group-rules", "deleted", func(id string) error { return openstack.Rules.Delete(ctx, account, id) }},
		{"pools", "deleted", func(id string) error { return openstack.Pools.Delete(ctx, account, id) }},
		{"listeners", "deleted", func(id string) error { return openstack.Listeners.Delete(ctx, account, id) }},
		{"loadbalancers", "deleted", func(id string) error { return openstack.LoadBalancers.Delete(ctx, account, id) }},
		{"networks", "stripped of its tags", func(id string) error { return openstack.Networks.SetTags(ctx, account, id, nil) }},
		{"floatingips", "disassociated", func(id string) error {
			return openstack.FloatingIPs.Update(ctx, account, id, openstack.Fields{"port_id": nil})
		}},
	}
	act := acts[n%len(acts)]
	id := pick(c.resources(), spared, act.kind, n)
	must(c.t, act.do(id))
	return fmt.Sprintf("%s %s was %s", act.kind, id, act.verb)
}
