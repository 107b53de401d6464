package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/yaml"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

const (
	region = "us-east-1"
	// resync outlasts the driver's, and the time for which our own writes hide what lists say.
	resync = 11 * time.Minute

	nlb       = "controlPlaneLoadBalancer: {loadBalancerType: nlb}\n"
	oneZone   = "network: {vpc: {availabilityZoneUsageLimit: 1}}\n"
	bastion   = "bastion: {enabled: true}\nsshKeyName: ''\n"
	lentVPC   = "vpc-0aaaaaaaaaaaaaaaa"
	lentNet   = "network: {vpc: {id: " + lentVPC + "}, subnets: [{id: subnet-0a, availabilityZone: us-east-1a}, {id: subnet-0b, availabilityZone: us-east-1a, isPublic: true}]}\n"
	anyOrigin = "0.0.0.0/0"
)

// rig is the AWSCluster controller with a simulated account.
type rig struct {
	*guardtest.Driver
	t     *testing.T
	cloud *awssim.Cloud
	ec2   *ec2.Client
	// life counts crashes. A connector of an earlier life reaches nothing.
	life atomic.Int64
}

func simulate(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		scheme := runtime.NewScheme()
		if err := errors.Join(corev1.AddToScheme(scheme), clusterv1.AddToScheme(scheme), awsv1.AddToScheme(scheme)); err != nil {
			t.Fatal(err)
		}
		r := &rig{t: t, cloud: awssim.New()}
		r.ec2 = r.cloud.EC2(region)
		r.cloud.SetImageLookups(true)
		r.Driver = guardtest.Start(t, guardtest.Options{Scheme: scheme, Controllers: func(env guard.Env) []guard.Controller {
			return []guard.Controller{cluster.New(env, r.connector())}
		}})
		test(r)
	})
}

func (r *rig) connector() *aws.Connector {
	born := r.life.Load()
	return aws.NewConnector(func(ctx context.Context) (sdk.Config, error) {
		cfg, err := r.cloud.Config(ctx)
		cfg.APIOptions = append(cfg.APIOptions, func(*middleware.Stack) error {
			if r.life.Load() != born {
				return guardtest.ErrCrashed
			}
			return nil
		})
		return cfg, err
	})
}

func (r *rig) crash() {
	r.life.Add(1)
	r.Crash()
}

func (r *rig) must(_ any, err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// draft returns an AWSCluster that is not stored. name may be "namespace/name".
func (r *rig) draft(name, spec string) *awsv1.AWSCluster {
	r.t.Helper()
	namespace := "default"
	if before, after, ok := strings.Cut(name, "/"); ok {
		namespace, name = before, after
	}
	c := &awsv1.AWSCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: name}}}
	r.must(nil, yaml.UnmarshalStrict([]byte("region: "+region+"\n"+spec), &c.Spec))
	return c
}

func parent(c *awsv1.AWSCluster) *clusterv1.Cluster {
	return &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name}}
}

// submit stores a cluster, after stocking the account with what it expects.
func (r *rig) submit(name, spec string) *awsv1.AWSCluster {
	r.t.Helper()
	c := r.draft(name, spec)
	r.cloud.Stock(c)
	r.Create(parent(c), c)
	return c
}

func (r *rig) build(name, spec string) *awsv1.AWSCluster {
	r.t.Helper()
	c := r.submit(name, spec)
	r.awaitReady(c)
	return c
}

func (r *rig) isReady(c *awsv1.AWSCluster) bool {
	r.Refresh(c)
	ready := meta.FindStatusCondition(c.Status.Conditions, clusterv1.ReadyCondition)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == c.Generation
}

// await fails the test, with the cluster's own account of why, if done is not true within half an hour.
func (r *rig) await(c *awsv1.AWSCluster, what string, done func() bool) {
	r.t.Helper()
	limit := time.Now().Add(30 * time.Minute)
	r.Until(func() bool { return done() || time.Now().After(limit) })
	if !done() {
		r.Refresh(c)
		r.t.Fatalf("%s never became %s: %+v; trouble: %+v", c.Name, what, meta.FindStatusCondition(c.Status.Conditions, clusterv1.ReadyCondition), guard.Trouble(c))
	}
}

func (r *rig) awaitReady(c *awsv1.AWSCluster) {
	r.t.Helper()
	r.await(c, "ready", func() bool { return r.isReady(c) })
}

// awaitTrouble waits for a Stalled or Retrying condition, which must mention each of the words.
func (r *rig) awaitTrouble(c *awsv1.AWSCluster, condition string, words ...string) {
	r.t.Helper()
	r.await(c, condition, func() bool { return r.Refresh(c) && guard.IsTrue(c, condition) })
	for _, word := range words {
		if message := guard.Trouble(c).Message; !strings.Contains(message, word) {
			r.t.Errorf("%s = %q, want it to mention %q", condition, message, word)
		}
	}
}

// respec replaces the spec as a re-applied manifest would, which keeps the endpoint.
func (r *rig) respec(c *awsv1.AWSCluster, spec string) {
	r.t.Helper()
	r.Edit(c, func() {
		endpoint := c.Spec.ControlPlaneEndpoint
		c.Spec = r.draft(c.Name, spec).Spec
		c.Spec.ControlPlaneEndpoint = endpoint
	})
}

func (r *rig) change(c *awsv1.AWSCluster, spec string) {
	r.t.Helper()
	r.respec(c, spec)
	r.awaitReady(c)
	r.wantNoPlan(c)
}

func (r *rig) destroy(c *awsv1.AWSCluster) {
	r.t.Helper()
	r.Remove(c)
	r.await(c, "deleted", func() bool { return !r.Refresh(c) })
}

func (r *rig) destroyAll(c *awsv1.AWSCluster) {
	r.t.Helper()
	r.destroy(c)
	equal(r, "leftovers", r.cloud.Leftovers(), nil)
}

func (r *rig) account() *aws.Account {
	r.t.Helper()
	account, err := r.connector().Connect(r.t.Context(), aws.Identity{}, region)
	r.must(nil, err)
	return account
}

// preview reads the cloud as a new process would.
func (r *rig) preview(c *awsv1.AWSCluster) plan.Report {
	r.t.Helper()
	report, _, err := cluster.Preview(r.t.Context(), r.account(), parent(c), c)
	r.must(nil, err)
	return report
}

func (r *rig) wantNoPlan(c *awsv1.AWSCluster) {
	r.t.Helper()
	r.Refresh(c)
	if report := r.preview(c); len(report.Actions)+len(report.Problems) > 0 {
		r.t.Errorf("the plan of a converged cluster is %+v, with problems %+v", report.Actions, report.Problems)
	}
}

func actions(report plan.Report) []string {
	return each(report.Actions, func(a plan.Action) string { return fmt.Sprintf("%s %s", a.Verb, a.Resource) })
}

func (r *rig) group(name string) awssim.SecurityGroup {
	r.t.Helper()
	for _, group := range r.cloud.SecurityGroups() {
		if group.Name == name {
			return group
		}
	}
	r.t.Fatalf("there is no security group %s", name)
	return awssim.SecurityGroup{}
}

// rules lists a group's ingress rules, with other groups by name.
func (r *rig) rules(name string) []string {
	r.t.Helper()
	names := map[string]string{}
	for _, group := range r.cloud.SecurityGroups() {
		names[group.ID] = group.Name
	}
	group := r.group(name)
	return each(group.Ingress(), func(rule awssim.Rule) string {
		return fmt.Sprintf("%s %d-%d %s: %s", rule.Protocol, rule.FromPort, rule.ToPort, rule.CIDR+names[rule.Group], rule.Description)
	})
}

// census counts what exists, by kind.
func (r *rig) census() map[string]int {
	return map[string]int{
		"VPCs": len(r.cloud.VPCs()), "subnets": len(r.cloud.Subnets()), "gateways": len(r.cloud.InternetGateways()),
		"addresses": len(r.cloud.Addresses()), "NATs": len(r.cloud.NATGateways()), "tables": len(r.cloud.RouteTables()),
		"groups": len(r.cloud.SecurityGroups()), "balancers": len(r.cloud.Balancers()) + len(r.cloud.ClassicBalancers()),
		"target groups": len(r.cloud.TargetGroups()), "listeners": len(r.cloud.Listeners()), "instances": len(r.cloud.Instances()),
	}
}

// equal ignores the order of lists of strings.
func equal[T any](r *rig, what string, got, want T) {
	r.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		r.t.Errorf("%s differ (-want +got):\n%s", what, diff)
	}
}

func contains(r *rig, what string, list []string, item string, want bool) {
	r.t.Helper()
	if slices.Contains(list, item) != want {
		r.t.Errorf("%s has %q = %t, want %t; it is %q", what, item, !want, want, list)
	}
}

func each[T any](items []T, describe func(T) string) []string {
	var texts []string
	for _, item := range items {
		texts = append(texts, describe(item))
	}
	return texts
}
