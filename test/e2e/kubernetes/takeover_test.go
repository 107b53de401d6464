package kubernetes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"

	"github.com/bulkhead/bulkhead/test/e2e/harness"
)

// Bulkhead gives resources Cluster API's names and tags, so without its own marks they are as Cluster API leaves them.
func (r *rig) removeOwnTags() {
	ctx, compute, balancing := r.Context(), ec2.NewFromConfig(r.cloud.ByHand()), elbv2.NewFromConfig(r.cloud.ByHand())
	tags, err := compute.DescribeTags(ctx, &ec2.DescribeTagsInput{})
	r.Must(err)
	keys := map[string]bool{}
	for _, tag := range tags.Tags {
		if strings.HasPrefix(*tag.Key, "bulkhead.dev/") {
			keys[*tag.Key] = true
			_, err := compute.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{*tag.ResourceId}, Tags: []ec2types.Tag{{Key: tag.Key}}})
			r.Must(err)
		}
	}
	balancers, err := balancing.DescribeLoadBalancers(ctx, nil)
	r.Must(err)
	groups, err := balancing.DescribeTargetGroups(ctx, nil)
	r.Must(err)
	for _, arn := range []*string{balancers.LoadBalancers[0].LoadBalancerArn, groups.TargetGroups[0].TargetGroupArn} {
		for key := range keys {
			_, err := balancing.RemoveTags(ctx, &elbv2.RemoveTagsInput{ResourceArns: []string{*arn}, TagKeys: []string{key}})
			r.Must(err)
		}
	}
}

// becomeUpstream removes Bulkhead's marks from the store.
func (r *rig) becomeUpstream() {
	r.kubectl("delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "bulkhead")
	r.kubectl("delete", "validatingadmissionpolicy", "--all")
	r.kubectl("label", "crd", "--all", "app.kubernetes.io/managed-by-")
	// Cluster API writes the ids of what it made into the spec.
	network := r.kubectl("get", "awscluster", "one", "-o", `jsonpath={.status.networkStatus.vpcId} {.status.networkStatus.subnets}`)
	vpc, subnets, _ := strings.Cut(network, " ")
	r.kubectl("patch", "awscluster", "one", "--type=merge", "-p", fmt.Sprintf(`{"spec":{"network":{"vpc":{"id":%q},"subnets":%s}}}`, vpc, subnets))
	var list struct {
		Items []struct {
			Kind     string
			Metadata struct {
				Name        string
				Annotations map[string]string
			}
		}
	}
	r.Must(json.Unmarshal([]byte(r.kubectl("get", "cluster-api", "-o", "json")), &list))
	for _, item := range list.Items {
		var kept struct {
			Prefix string
			Parts  int
		}
		if json.Unmarshal([]byte(item.Metadata.Annotations["bulkhead.dev/user-data"]), &kept) == nil {
			r.kubectl("patch", item.Kind, item.Metadata.Name, "--type=merge", "-p", fmt.Sprintf(`{"spec":{"cloudInit":{"secretPrefix":%q,"secretCount":%d}}}`, kept.Prefix, kept.Parts))
		}
		for key := range item.Metadata.Annotations {
			if strings.HasPrefix(key, "bulkhead.dev/") {
				r.kubectl("annotate", item.Kind, item.Metadata.Name, key+"-")
			}
		}
	}
}

func TestTakeOverFromClusterAPI(t *testing.T) {
	r := startRig(t)
	r.install()
	manifest := r.Write("one.yaml", harness.Cluster("one", 2))
	builder := r.serve("--webhook-address", r.webhooks)
	r.awaitLeading(builder)
	r.Bulkhead("apply", "--yes", "--kubeconfig", admin, "-f", manifest)
	builder.Kill()
	r.removeOwnTags()
	r.becomeUpstream()
	_, err := r.Try(r.Binary, "install", "--kubeconfig", admin, "--webhook-url", "https://"+r.webhooks)
	r.wantRefusal(err, "belongs to another installation")

	const addField = `{"spec":{"s3Bucket":{"name":"user-data"}}}`
	r.kubectl("patch", "awscluster", "one", "--type=merge", "-p", addField)
	_, err = r.Try(r.Binary, "move", "--yes", "--from-kubeconfig", admin)
	r.wantRefusal(err, "spec.s3Bucket")
	r.kubectl("patch", "awscluster", "one", "--type=merge", "-p", `{"spec":{"s3Bucket":null}}`)

	r.cloud.ResetCounts()
	r.Bulkhead("plan", "--from-kubeconfig", admin)
	if _, err := os.Stat(filepath.Join(r.Dir, "state")); err == nil || r.cloud.Counts().Writes > 0 {
		t.Fatal("the plan wrote something")
	}
	r.Bulkhead("move", "--yes", "--from-kubeconfig", admin)
	r.Bulkhead("apply", "--yes", "-f", manifest)
	counts := r.cloud.Counts()
	if tagged := counts.Actions["ec2:CreateTags"] + counts.Actions["elasticloadbalancing:AddTags"]; tagged == 0 || tagged != counts.Writes {
		t.Errorf("want ownership tags and no other write, got %v", counts.Actions)
	}
	r.Bulkhead("delete", "cluster", "one", "--yes")
	r.wantNothingLeft()
}
