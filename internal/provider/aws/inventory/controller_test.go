package inventory_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

func TestCreatingNodeGroupIsPublishedAndLaterFilledIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, cluster, shop := awssim.New(), awssim.SampleEKSCluster(), configFor("shop")
		cloud.SetDelays(awssim.Realistic())
		cluster.NodeGroups = append(cluster.NodeGroups, awssim.NodeGroup{Name: "batch", Size: 2, Creating: true})
		must(t, cloud.AddEKSCluster(region, "shop", cluster))
		d := watch(t, cloud, shop)

		wantReason(t, shop, inventoryv1.ReasonCreating)
		batch, system := shop.Status.EKSCluster.Compute.NodeGroups[0], shop.Status.EKSCluster.Compute.NodeGroups[1]
		if batch.Status != "CREATING" || *batch.ScalingConfig.DesiredSize != 2 || batch.Resources != nil || batch.AmazonMachineImage != nil {
			t.Errorf("batch = %s, want what is known and no more", asJSON(batch))
		}
		if system.Resources == nil || system.AmazonMachineImage == nil {
			t.Errorf("system = %s, want it whole", asJSON(system))
		}

		d.Advance(3 * time.Minute) // far less than a period
		d.Refresh(shop)
		wantReason(t, shop, inventoryv1.ReasonComplete)
		compute := shop.Status.EKSCluster.Compute
		if batch = compute.NodeGroups[0]; batch.Status != "ACTIVE" || batch.Resources == nil || batch.AmazonMachineImage == nil || len(compute.Reservations) != 4 {
			t.Errorf("compute = %s, want batch filled in, and four instances", asJSON(compute))
		}
	})
}

func TestRepeatPollWritesOnceAndChangesOnlyItsTimeStamp(t *testing.T) {
	for name, denied := range map[string]string{"healthy": "", "with a denied call": "ListAddons"} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud, shop := richCloud(t), configFor("shop")
				cloud.FailAlways(denied, "AccessDeniedException")
				d := watch(t, cloud, shop)
				before := shop.Status.DeepCopy()
				onReply(cloud, func(out *eks.ListNodegroupsOutput) { slices.Reverse(out.Nodegroups) })
				nextPoll(d, shop)

				before.LastPollInfo.Timestamp = shop.Status.LastPollInfo.Timestamp
				if diff := cmp.Diff(*before, shop.Status); diff != "" {
					t.Errorf("the status changed:\n%s", diff)
				}
				if d.Writes() != 2 || cloud.Counts().Writes != 0 {
					t.Errorf("two polls made %d writes to the store and %d to AWS, want 2 and 0", d.Writes(), cloud.Counts().Writes)
				}
			})
		})
	}
}

func TestChangedFactMovesLastUpdated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, shop := richCloud(t), configFor("shop")
		d := watch(t, cloud, shop)
		cloud.SetInspector(region, true, true)
		nextPoll(d, shop)
		if s := shop.Status; !*s.AccountData.InspectorEnabledECR || !s.LastUpdatedTimestamp.Equal(s.LastPollInfo.Timestamp) {
			t.Errorf("account = %s, updated %s, polled %s", asJSON(s.AccountData), s.LastUpdatedTimestamp, s.LastPollInfo.Timestamp)
		}
	})
}

func TestClustersShareAccountWideReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awssim.New()
		var configs []*config
		for i := range 5 {
			cluster := awssim.SampleEKSCluster()
			cluster.NodeGroups[0].Size = int32(i + 1)
			configs = append(configs, configFor(fmt.Sprint("shop-", i)))
			must(t, cloud.AddEKSCluster(region, configs[i].Name, cluster))
		}
		watch(t, cloud, configs...)
		for _, action := range []string{"BatchGetAccountStatus", "DescribeRepositories", "DescribeInstances"} {
			if got := len(cloud.Calls(action)); got != 1 {
				t.Errorf("%d calls of %s, want 1", got, action)
			}
		}
		for i, c := range configs {
			if got := len(c.Status.EKSCluster.Compute.Reservations); got != i+1 {
				t.Errorf("%s has %d instances, want its own %d", c.Name, got, i+1)
			}
		}
	})
}

func TestNamingAnotherClusterDropsTheOldFacts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shop := configFor("shop")
		d := watch(t, richCloud(t), shop)
		d.Edit(shop, func() { shop.Spec.Name = "shpo" })
		d.Advance(time.Second)
		d.Refresh(shop)
		wantReason(t, shop, inventoryv1.ReasonClusterNotFound)
		if got, want := asJSON(shop.Status.EKSCluster), `{"name":"shpo","region":"us-west-2","compute":{}}`; got != want {
			t.Errorf("cluster = %s, want %s", got, want)
		}
	})
}

func TestPassingFailureIsRetriedBeforeThePeriodEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, shop := richCloud(t), configFor("shop")
		heal := cloud.FailAlways("DescribeRepositories", "ServerException")
		d := watch(t, cloud, shop)
		wantReason(t, shop, inventoryv1.ReasonReadFailed)
		heal()
		d.Advance(2 * time.Minute)
		d.Refresh(shop)
		wantReason(t, shop, inventoryv1.ReasonComplete)
	})
}

func TestUnreachableAccountKeepsEveryFact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, shop := richCloud(t), configFor("shop")
		d := watch(t, cloud, shop)
		before := sections(shop)
		cloud.Before(func(context.Context, awssim.Call) error { return errors.New("no route to host") })
		d.Crash() // The next process cannot even sign in.
		nextPoll(d, shop)
		wantReason(t, shop, inventoryv1.ReasonReadFailed)
		if diff := cmp.Diff(before, sections(shop)); diff != "" || len(shop.Status.StaleSections) != len(before) {
			t.Errorf("stale: %v, want all; facts:\n%s", staleNames(shop), diff)
		}
	})
}

func TestHangingCallDoesNotHoldBackOtherSections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud, shop := richCloud(t), configFor("shop")
		want := sections(readShop(t, cloud))
		cloud.Before(func(ctx context.Context, call awssim.Call) error {
			if call.Is("ListAddons") {
				<-ctx.Done()
			}
			return nil
		})
		watch(t, cloud, shop)
		want["addons"] = "null"
		if diff := cmp.Diff(want, sections(shop)); diff != "" || strings.Join(staleNames(shop), " ") != "addons" {
			t.Errorf("stale: %v, want addons alone; facts:\n%s", staleNames(shop), diff)
		}
	})
}
