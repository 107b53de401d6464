package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/planner"
)

// parts holds the conditions of Cluster API's AWS provider, with the kinds that each speaks for.
var parts = []struct {
	condition string
	kinds     []aws.Kind
}{
	{"VpcReady", []aws.Kind{aws.KindVPC}},
	{"SubnetsReady", []aws.Kind{aws.KindSubnet}},
	{"InternetGatewayReady", []aws.Kind{aws.KindGateway}},
	{"NatGatewaysReady", []aws.Kind{aws.KindNAT, aws.KindAddress}},
	{"RouteTablesReady", []aws.Kind{aws.KindRouteTable}},
	{"ClusterSecurityGroupsReady", []aws.Kind{aws.KindSecurityGroup}},
	{"LoadBalancerReady", []aws.Kind{aws.KindBalancer, aws.KindClassicBalancer, aws.KindTargetGroup, planner.KindListener}},
	{"BastionHostReady", []aws.Kind{aws.KindInstance}},
}

// describe puts what exists in the status.
func describe(c *awsv1.AWSCluster, design planner.Design) {
	// Machines go by the status, so a read that misses something must not take it from them.
	if design.Whole || !c.Status.Ready {
		c.Status.Network, c.Status.FailureDomains = design.Network, design.FailureDomains
	}
	c.Status.Bastion = design.Bastion
	for _, part := range parts {
		busy := slices.ContainsFunc(design.Plan.Steps, func(s plan.Step[*aws.Account]) bool {
			return slices.Contains(part.kinds, planner.KindOf(s.Key))
		})
		switch {
		case busy:
			guard.SetCondition(c, part.condition, false, "Provisioning", "")
		case part.kinds[0] == aws.KindInstance && design.Bastion == nil:
			guard.RemoveCondition(c, part.condition)
		default:
			guard.SetCondition(c, part.condition, true, clusterv1.ReadyReason, "")
		}
	}
}

// publishEndpoint fills in the endpoint, unless the user has set one. Certificates hold it, so it never changes.
func publishEndpoint(c *awsv1.AWSCluster, cluster *clusterv1.Cluster) error {
	endpoint, host := &c.Spec.ControlPlaneEndpoint, c.Status.Network.APIServerELB.DNSName
	if host == "" {
		return nil
	}
	endpoint.Host = cmp.Or(endpoint.Host, host)
	endpoint.Port = cmp.Or(endpoint.Port, cluster.Spec.ClusterNetwork.APIServerPort, 6443)
	// Any other host is the user's own name for the balancer.
	ofBalancer := strings.Contains(endpoint.Host, ".elb.") && strings.Contains(endpoint.Host, c.Status.Network.APIServerELB.Name+"-")
	if ofBalancer && !strings.EqualFold(endpoint.Host, host) {
		return fault.Invalid(field.NewPath("spec", "controlPlaneEndpoint", "host"),
			"%s is not the cluster's load balancer, which is %s. AWS never reuses the name of a deleted balancer; create the cluster again, without this field", endpoint.Host, host)
	}
	return nil
}

func setNotReady(c *awsv1.AWSCluster, reason, message string) {
	guard.SetCondition(c, clusterv1.ReadyCondition, false, reason, message)
}

// showFailure shows an error in the Ready condition too, and returns it. Being stopped, or losing a race to write, is no failure.
func showFailure(c *awsv1.AWSCluster, err error) error {
	if err != nil && !apierrors.IsConflict(err) && !errors.Is(err, context.Canceled) {
		setNotReady(c, "Failed", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return err
}

// waitingFor words the pending steps, with those that have the same reason together.
func waitingFor(result plan.Result, p planner.Plan) string {
	resources := map[string][]string{}
	for key, reason := range result.Pending {
		resources[reason] = append(resources[reason], string(planner.ResourceOf(key)))
	}
	var lines []string
	for _, reason := range slices.Sorted(maps.Keys(resources)) {
		slices.Sort(resources[reason])
		lines = append(lines, fmt.Sprintf("%s: %s", strings.Join(resources[reason], ", "), reason))
	}
	for _, s := range p.Steps {
		if len(lines) == 0 && !slices.Contains(result.Finished, s.Key) {
			return "working on " + string(planner.ResourceOf(s.Key))
		}
	}
	return cmp.Or(strings.Join(lines, "; "), "waiting for AWS to show the changes")
}
