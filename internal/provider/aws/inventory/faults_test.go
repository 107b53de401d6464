package inventory_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

// feeds gives the section that each call fills, and then those that build on it.
var feeds = map[string][]string{
	"DescribeCluster":                {"cluster", "flowLogs"},
	"DescribeFlowLogs":               {"flowLogs"},
	"ListAddons":                     {"addons"},
	"ListIdentityProviderConfigs":    {"identityProviderConfigs"},
	"ListFargateProfiles":            {"fargateProfiles"},
	"ListNodegroups":                 {"nodeGroups", "images"},
	"DescribeNodegroup":              {"nodeGroups"},
	"DescribeInstances":              {"instances", "images"},
	"DescribeImages":                 {"images"},
	"DescribeLaunchTemplates":        {"images"},
	"DescribeLaunchTemplateVersions": {"images"},
	"BatchGetAccountStatus":          {"inspector"},
	"DescribeRepositories":           {"ecrRepositories"},
	"GetCallerIdentity":              {"inspector"}, // for the account's id
}

func wantOthersIntact(t *testing.T, fault, action string, want map[string]string, got *config) {
	t.Helper()
	for name, facts := range sections(got) {
		if !slices.Contains(feeds[action], name) && (facts != want[name] || slices.Contains(staleNames(got), name)) {
			t.Errorf("%s harmed section %s (stale: %v):\n got %s\nwant %s", fault, name, staleNames(got), facts, want[name])
		}
	}
}

func TestEachCallFailingInTurn(t *testing.T) {
	probe := richCloud(t)
	readShop(t, probe)
	actions := map[string]bool{}
	for _, call := range probe.Calls() {
		actions[call.Action] = true
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(feeds)), slices.Sorted(maps.Keys(actions))); diff != "" {
		t.Fatalf("the calls of a poll are not those that this test knows:\n%s", diff)
	}
	delete(actions, "GetCallerIdentity") // See TestUnreachableAccountKeepsEveryFact.
	for action := range actions {
		for _, code := range []string{"AccessDeniedException", "InternalError"} {
			t.Run(action+"/"+code, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { failAndHeal(t, action, code) })
			})
		}
	}
}

func failAndHeal(t *testing.T, action, code string) {
	cloud, shop := richCloud(t), configFor("shop")
	d := watch(t, cloud, shop)
	healthy, lastGood := sections(shop), shop.Status.LastPollInfo.Timestamp.DeepCopy()
	heal := cloud.FailAlways(action, code)

	firstEver := readShop(t, cloud)
	wantReason(t, firstEver, inventoryv1.ReasonReadFailed)
	wantOthersIntact(t, "the failure", action, healthy, firstEver)
	if section := feeds[action][0]; sections(firstEver)[section] == healthy[section] || firstEver.Status.StaleSections[0].LastReadTime != nil {
		t.Errorf("section %s was never read, yet has %s", section, sections(firstEver)[section])
	}

	for range 2 {
		nextPoll(d, shop)
		wantReason(t, shop, inventoryv1.ReasonReadFailed)
		wantOthersIntact(t, "the failure", action, healthy, shop)
		if diff := cmp.Diff(healthy, sections(shop)); diff != "" {
			t.Errorf("the last good values were not kept:\n%s", diff)
		}
		stale := shop.Status.StaleSections[0]
		if stale.Name != feeds[action][0] || !stale.LastReadTime.Equal(lastGood) || !strings.Contains(stale.Error, action+": "+code) {
			t.Errorf("stale = %s, want %s since %s, with the cloud's error", asJSON(stale), feeds[action][0], lastGood)
		}
	}

	heal()
	nextPoll(d, shop)
	wantReason(t, shop, inventoryv1.ReasonComplete)
	if shop.Status.StaleSections != nil || shop.Status.LastPollInfo.Failure != nil {
		t.Errorf("the failure still shows: %s", asJSON(shop.Status.LastPollInfo))
	}
}

// eachField visits every field of a reply that is set, at any depth.
func eachField(path string, v reflect.Value, visit func(path string, field reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		eachField(path, v.Elem(), visit)
	case reflect.Slice:
		for i := range v.Len() {
			eachField(fmt.Sprintf("%s[%d]", path, i), v.Index(i), visit)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() {
				visit(path+"."+field.Name, value)
				eachField(path+"."+field.Name, value, visit)
			}
		}
	}
}

// facts lists the leaves of a JSON value, without positions in lists.
func facts(path string, value any, into map[string]bool) map[string]bool {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, inner := range value {
			facts(path+"."+key, inner, into)
		}
	case []any:
		for _, inner := range value {
			facts(path, inner, into)
		}
	default:
		into[fmt.Sprint(path, "=", value)] = true
	}
	return into
}

func factsOf(t *testing.T, c *config) map[string]bool {
	var form map[string]any
	must(t, json.Unmarshal([]byte(asJSON(inventoryv1.AWSAdapterConfigStatus{
		AccountData: c.Status.AccountData, EKSCluster: c.Status.EKSCluster, ECRRepositories: c.Status.ECRRepositories,
	})), &form))
	return facts("", form, map[string]bool{})
}

func TestEachFieldOfEachReplyAbsentInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := richCloud(t)
		cloud.SetThrottling(false)
		var mu sync.Mutex
		paths, absent := map[string]bool{}, ""
		cloud.After(func(_ context.Context, call awssim.Call, reply any) error {
			mu.Lock()
			defer mu.Unlock()
			eachField(call.Action, reflect.ValueOf(reply), func(path string, field reflect.Value) {
				if paths[path] = true; path == absent {
					field.SetZero()
				}
			})
			return nil
		})
		whole := readShop(t, cloud)
		healthy, known := sections(whole), factsOf(t, whole)
		if len(paths) < 200 {
			t.Fatalf("only %d fields were found", len(paths))
		}
		for _, absent = range slices.Sorted(maps.Keys(paths)) {
			got := readShop(t, cloud) // A panic is an error of Read.
			action, _, _ := strings.Cut(absent, ".")
			wantOthersIntact(t, "an absent "+absent, action, healthy, got)
			for fact := range factsOf(t, got) {
				// An empty list of flow logs is how EC2 says that there are none.
				if !known[fact] && absent != "DescribeFlowLogs.FlowLogs" {
					t.Errorf("an absent %s led to the invented fact %s", absent, fact)
				}
			}
		}
		t.Logf("removed %d fields in turn", len(paths))
	})
}
