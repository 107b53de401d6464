package inventory_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/provider/aws/inventory"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/tools"
)

func TestLargeClusterIsListedWholeInFewCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := awssim.SampleEKSCluster()
		cluster.NodeGroups = nil
		for i := range 150 {
			cluster.NodeGroups = append(cluster.NodeGroups, awssim.NodeGroup{Name: fmt.Sprintf("pool-%03d", i), Size: int32(i % 3)})
		}
		cloud := cloudWith(t, cluster)
		shop := readShop(t, cloud)
		wantReason(t, shop, inventoryv1.ReasonComplete)
		compute := shop.Status.EKSCluster.Compute
		whole := slices.DeleteFunc(compute.NodeGroups, func(g inventoryv1.NodeGroup) bool { return g.Resources == nil || g.AmazonMachineImage == nil })
		calls := len(cloud.Calls())
		if len(whole) != 150 || len(compute.Reservations) != 150 || calls > 180 {
			t.Errorf("%d whole groups and %d instances in %d calls, want 150 and 150 in at most 180", len(whole), len(compute.Reservations), calls)
		}
		t.Logf("%d calls", calls)
	})
}

func TestEveryListIsPaged(t *testing.T) {
	cloud := richCloud(t)
	must(t, cloud.AddEKSCluster(region, "other", awssim.SampleEKSCluster()))
	want := sections(readShop(t, cloud))
	cloud.SetPageSize(1)
	all, err := inventory.Read(t.Context(), aws.NewConnector(cloud.Config), region)
	must(t, err)
	if len(all) != 2 {
		t.Fatalf("read %d clusters, want 2", len(all))
	}
	if diff := cmp.Diff(want, sections(all[1])); diff != "" {
		t.Errorf("pages of one changed the facts:\n%s", diff)
	}
}

func TestKnownFalseIsWrittenAndEmptyNameIsNot(t *testing.T) {
	cloud := cloudWith(t, awssim.EKSCluster{NodeGroups: []awssim.NodeGroup{{Name: "a", Size: 1}}})
	for _, mutability := range []string{"IMMUTABLE", "MUTABLE", "IMMUTABLE_WITH_EXCLUSION"} {
		cloud.PutRepository(region, strings.ToLower(mutability), mutability)
	}
	text := asJSON(readShop(t, cloud))
	for _, want := range []string{
		`"inspectorEnabledEC2":false`, `"endpointPublicAccess":false`, `"flowLogsEnabled":false`, `"audit":false`, `"instances":[{"httpPutResponseHopLimit":1}]`,
		`/immutable","imageTagMutable":false`, `/mutable","imageTagMutable":true`, `/immutable_with_exclusion","imageTagMutable":true`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
}

func TestGroupDeletedDuringThePollIsLeftOut(t *testing.T) {
	cloud := cloudWith(t, awssim.SampleEKSCluster())
	onReply(cloud, func(out *eks.ListNodegroupsOutput) { out.Nodegroups = append(out.Nodegroups, "gone") })
	shop := readShop(t, cloud)
	wantReason(t, shop, inventoryv1.ReasonComplete)
	if groups := shop.Status.EKSCluster.Compute.NodeGroups; len(groups) != 1 {
		t.Errorf("groups = %s, want system alone", asJSON(groups))
	}
}

func TestGroupShowsTheOldestImageThatItRuns(t *testing.T) {
	for image, reason := range map[string]string{"ami-deprecated": inventoryv1.ReasonComplete, "ami-deregistered": inventoryv1.ReasonImageUnknown} {
		cloud := cloudWith(t, awssim.SampleEKSCluster())
		cloud.AddImage(awssim.Image{ID: "ami-deprecated", Owner: "111111111111", Created: time.Unix(1e9, 0), Deprecated: time.Unix(1.1e9, 0)})
		onReply(cloud, func(out *ec2.DescribeInstancesOutput) { out.Reservations[1].Instances[0].ImageId = &image })
		shop := readShop(t, cloud)
		wantReason(t, shop, reason)
		if got := shop.Status.EKSCluster.Compute.NodeGroups[0].AmazonMachineImage; got.ID != image {
			t.Errorf("image = %s, want %s", asJSON(got), image)
		}
	}
}

func TestSelfManagedNodesCountButANamesakesDoNot(t *testing.T) {
	cloud := cloudWith(t, awssim.EKSCluster{})
	must(t, cloud.AddEKSCluster(region, "elsewhere", awssim.EKSCluster{}))
	cloud.AddImage(awssim.Image{ID: "ami-own"})
	for i, subnet := range cloud.Subnets() {
		_, err := cloud.EC2(region).RunInstances(t.Context(), &ec2.RunInstancesInput{
			MinCount: new(int32(1)), MaxCount: new(int32(1)), ImageId: new("ami-own"), InstanceType: "t3.large", SubnetId: &subnet.ID,
			MetadataOptions:   &ec2types.InstanceMetadataOptionsRequest{HttpPutResponseHopLimit: new(int32(5 + i))},
			TagSpecifications: []ec2types.TagSpecification{{ResourceType: "instance", Tags: []ec2types.Tag{{Key: new("kubernetes.io/cluster/shop"), Value: new("owned")}}}},
		})
		must(t, err)
	}
	if got, want := sections(readShop(t, cloud))["instances"], `[{"instances":[{"httpPutResponseHopLimit":5}]}]`; got != want {
		t.Errorf("instances = %s, want %s", got, want)
	}
}

func TestObjectNamesAreValidAndDistinct(t *testing.T) {
	cloud, names := awssim.New(), map[string]bool{}
	for _, name := range []string{"my-shop", "My-Shop", "my_shop", "my-shop_"} {
		must(t, cloud.AddEKSCluster(region, name, awssim.EKSCluster{}))
	}
	all, err := inventory.Read(t.Context(), aws.NewConnector(cloud.Config), region)
	must(t, err)
	for _, c := range all {
		names[c.Name] = len(validation.IsDNS1123Subdomain(c.Name)) == 0
	}
	if len(names) != 4 || slices.Contains(slices.Collect(maps.Values(names)), false) || !names["my-shop"] {
		t.Errorf("names = %v, want four valid ones", names)
	}
}

func TestShippedIAMPolicyAllowsExactlyTheCallsMade(t *testing.T) {
	cloud := richCloud(t)
	_, err := inventory.Read(t.Context(), aws.NewConnector(cloud.Config), region)
	must(t, err)
	made := map[string]bool{}
	for _, call := range cloud.Calls() {
		made[call.String()] = true
	}
	delete(made, "sts:GetCallerIdentity") // It needs no permission.
	var policy struct{ Statement []struct{ Action []string } }
	must(t, json.Unmarshal(readFile(t, filepath.Join(tools.Root(), "examples/inventory/iam-policy.json")), &policy))
	if diff := cmp.Diff(slices.Sorted(maps.Keys(made)), policy.Statement[0].Action); diff != "" {
		t.Errorf("calls (-) and the policy (+) differ:\n%s", diff)
	}
}

type schema struct {
	Type       string
	Items      *schema
	Properties map[string]schema
}

func (s schema) leaves(path string) (paths []string) {
	if s.Items != nil {
		return s.Items.leaves(path)
	}
	for name, inner := range s.Properties {
		paths = append(paths, inner.leaves(path+"."+name)...)
	}
	if paths == nil {
		return []string{path}
	}
	return paths
}

func TestEveryFieldAndColumnOfTheAdapterIsServed(t *testing.T) {
	var theirs, ours struct {
		Spec struct {
			Versions []struct {
				AdditionalPrinterColumns []struct{ Name, JSONPath string }
				Schema                   struct{ OpenAPIV3Schema schema }
			}
		}
	}
	const file = "security.nirmata.io_awsadapterconfigs.yaml"
	must(t, yaml.Unmarshal(readFile(t, tools.Corpus(t, "schemas", file)), &theirs))
	must(t, yaml.Unmarshal(readFile(t, filepath.Join(tools.Root(), "api/crds", file)), &ours))
	want, got := theirs.Spec.Versions[0], ours.Spec.Versions[0]
	for _, column := range want.AdditionalPrinterColumns {
		if !slices.Contains(got.AdditionalPrinterColumns, column) {
			t.Errorf("no column %v", column)
		}
	}
	filled := slices.Collect(maps.Keys(factsOf(t, readShop(t, richCloud(t)))))
	for _, path := range want.Schema.OpenAPIV3Schema.Properties["status"].leaves("") {
		isFilled := slices.ContainsFunc(filled, func(fact string) bool { return strings.HasPrefix(fact, path+"=") || strings.HasPrefix(fact, path+".") })
		if !slices.Contains(got.Schema.OpenAPIV3Schema.Properties["status"].leaves(""), path) || !isFilled && !strings.HasPrefix(path, ".last") {
			t.Errorf("status%s is not in the schema, or is never filled", path)
		}
	}
}
