package inventory_test

import (
	"context"
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/provider/aws/inventory"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

const (
	region = "us-west-2"
	period = 30 * time.Minute
)

type config = inventoryv1.AWSAdapterConfig

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func cloudWith(t *testing.T, cluster awssim.EKSCluster) *awssim.Cloud {
	t.Helper()
	cloud := awssim.New()
	must(t, cloud.AddEKSCluster(region, "shop", cluster))
	return cloud
}

// richCloud has something in every section, and needs every call that the inventory can make.
func richCloud(t *testing.T) *awssim.Cloud {
	t.Helper()
	cluster := awssim.SampleEKSCluster()
	cluster.ClusterTags = map[string]string{"team": "web"}
	cluster.IdentityProviders, cluster.FargateProfiles = []string{"sso", "ci"}, []string{"jobs", "cron"}
	cluster.NodeGroups = []awssim.NodeGroup{
		{Name: "edge", Size: 2, SSHKey: "ops", PublicAddresses: true, HopLimit: 2, Labels: map[string]string{"tier": "edge"}},
		{Name: "idle"},
	}
	cloud := cloudWith(t, cluster)
	cloud.SetInspector(region, true, false)
	cloud.PutRepository(region, "web", "IMMUTABLE")
	cloud.PutRepository(region, "scratch", "MUTABLE")
	// The parts of a reply that the sandbox never sends.
	onReply(cloud, func(out *eks.DescribeClusterOutput) {
		out.Cluster.Id, out.Cluster.KubernetesNetworkConfig.ServiceIpv6Cidr = new("local-1"), new("fd00::/108")
	})
	onReply(cloud, func(out *eks.DescribeNodegroupOutput) {
		g := out.Nodegroup
		g.Tags = map[string]string{"cost": "web"}
		g.Taints = []ekstypes.Taint{{Key: new("gpu"), Value: new("yes"), Effect: ekstypes.TaintEffectNoSchedule}}
		g.Health.Issues = []ekstypes.Issue{{Code: ekstypes.NodegroupIssueCodeAccessDenied, Message: new("denied"), ResourceIds: []string{"i-1"}}}
		g.LaunchTemplate = &ekstypes.LaunchTemplateSpecification{Id: new("lt-1"), Name: new("own"), Version: new("3")}
		g.UpdateConfig.MaxUnavailablePercentage, g.Resources.RemoteAccessSecurityGroup = new(int32(25)), new("sg-1")
		if g.RemoteAccess != nil {
			g.RemoteAccess.SourceSecurityGroups = []string{"sg-2"}
		}
	})
	return cloud
}

func onReply[Out any](cloud *awssim.Cloud, edit func(*Out)) (remove func()) {
	return cloud.After(func(_ context.Context, _ awssim.Call, reply any) error {
		if out, ok := reply.(*Out); ok {
			edit(out)
		}
		return nil
	})
}

func readShop(t *testing.T, cloud *awssim.Cloud) *config {
	t.Helper()
	configs, err := inventory.Read(t.Context(), aws.NewConnector(cloud.Config), region, "shop")
	must(t, err)
	return configs[0]
}

func configFor(name string) *config {
	return &config{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: inventoryv1.AWSAdapterConfigSpec{Name: name, Region: region}}
}

// watch runs the controller until it has polled each config once.
func watch(t *testing.T, cloud *awssim.Cloud, configs ...*config) *guardtest.Driver {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, inventoryv1.AddToScheme(scheme))
	must(t, clusterv1.AddToScheme(scheme))
	d := guardtest.Start(t, guardtest.Options{Scheme: scheme, Controllers: func(env guard.Env) []guard.Controller {
		return []guard.Controller{inventory.New(env, aws.NewConnector(cloud.Config), period)}
	}})
	for _, c := range configs {
		d.Create(c)
		d.Until(func() bool { return d.Refresh(c) && c.Status.LastPollInfo != nil })
	}
	return d
}

func nextPoll(d *guardtest.Driver, c *config) {
	last := c.Status.LastPollInfo.Timestamp.DeepCopy()
	d.Advance(period + time.Second)
	d.Until(func() bool { return d.Refresh(c) && !c.Status.LastPollInfo.Timestamp.Equal(last) })
}

func complete(c *config) metav1.Condition {
	return *meta.FindStatusCondition(c.Status.Conditions, inventoryv1.CompleteCondition)
}

func wantReason(t *testing.T, c *config, reason string) {
	t.Helper()
	if got := complete(c); got.Reason != reason || (got.Status == metav1.ConditionTrue) != (reason == inventoryv1.ReasonComplete) {
		t.Errorf("Complete = %s, %s: %s; want reason %s", got.Status, got.Reason, got.Message, reason)
	}
}

func staleNames(c *config) (names []string) {
	for _, section := range c.Status.StaleSections {
		names = append(names, section.Name)
	}
	return names
}

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// sections splits a status into the JSON of each section's facts.
func sections(c *config) map[string]string {
	status := c.Status.DeepCopy()
	cluster, compute := status.EKSCluster, status.EKSCluster.Compute
	images := map[string]*inventoryv1.MachineImage{}
	for i, group := range compute.NodeGroups {
		images[group.Name], compute.NodeGroups[i].AmazonMachineImage = group.AmazonMachineImage, nil
	}
	var flowLogs *bool
	if cluster.Networking != nil && cluster.Networking.VPC != nil {
		flowLogs, cluster.Networking.VPC.FlowLogsEnabled = cluster.Networking.VPC.FlowLogsEnabled, nil
	}
	all := map[string]string{
		"nodeGroups": asJSON(compute.NodeGroups), "images": asJSON(images), "instances": asJSON(compute.Reservations), "flowLogs": asJSON(flowLogs),
		"addons": asJSON(cluster.Addons), "identityProviderConfigs": asJSON(cluster.IdentityProviderConfigs), "fargateProfiles": asJSON(compute.FargateProfiles),
		"inspector": asJSON(status.AccountData), "ecrRepositories": asJSON(status.ECRRepositories),
	}
	cluster.Compute, cluster.Addons, cluster.IdentityProviderConfigs = nil, nil, nil
	all["cluster"] = asJSON(cluster)
	return all
}
