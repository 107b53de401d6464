package cluster_test

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster"
)

func TestPreviewListsEachResourceOnceAndWritesNothing(t *testing.T) {
	simulate(t, func(r *rig) {
		built := []string{
			"vpc", "internet-gateway", "address/us-east-1a", "nat-gateway/us-east-1a",
			"subnet/c-subnet-public-us-east-1a", "subnet/c-subnet-private-us-east-1a",
			"route-table/c-subnet-public-us-east-1a", "route-table/c-subnet-private-us-east-1a",
			"security-group/apiserver-lb", "security-group/lb", "security-group/controlplane", "security-group/node",
			"load-balancer/apiserver", "target-group/6443",
		}
		report := r.preview(r.draft("c", nlb+oneZone))
		equal(r, "creates", actions(report), append(each(built, func(key string) string { return "create " + key }), "create listener/6443"))
		equal(r, "warnings", each(report.Warnings, func(f plan.Finding) string { return f.Field }), []string{"spec.network.nodePortIngressRuleCidrBlocks"})
		equal(r, "writes", len(r.cloud.Writes()), 0)

		c := r.build("c", nlb+oneZone)
		r.wantNoPlan(c)
		r.cloud.ResetCalls()
		report, err := cluster.PreviewDeletion(r.t.Context(), r.account(), parent(c), c)
		r.must(nil, err)
		equal(r, "deletions", actions(report), each(built, func(key string) string { return "delete " + key }))
		equal(r, "writes", len(r.cloud.Writes()), 0)
	})
}

func TestPreviewNamesTheFieldThatCannotWork(t *testing.T) {
	lent := func(more string) string { return strings.Replace(lentNet, "]}", "], "+more+"}", 1) }
	for field, spec := range map[string]string{
		"spec.network.vpc.id":                                                    "network: {vpc: {id: vpc-0bbbbbbbbbbbbbbbb}}",
		"spec.network.vpc.cidrBlock":                                             "network: {vpc: {cidrBlock: 10.0.0.0/26}}",
		"spec.network.subnets":                                                   "network: {vpc: {id: " + lentVPC + "}}",
		"spec.network.subnets[1].id":                                             strings.Replace(lentNet, "subnet-0b", "subnet-0c", 1),
		"spec.network.subnets[2].cidrBlock":                                      zoneA + "  - {id: x, cidrBlock: 10.1.0.0/24}",
		"spec.network.subnets[2].availabilityZone":                               zoneA + "  - {id: x, cidrBlock: 10.0.9.0/24, availabilityZone: eu-west-1a}",
		"spec.network.securityGroupOverrides[node]":                              lent("securityGroupOverrides: {node: sg-0123}"),
		"spec.network.nodePortIngressRuleCidrBlocks[0]":                          "network: {nodePortIngressRuleCidrBlocks: [office]}",
		"spec.network.additionalNodeIngressRules[0].sourceSecurityGroupRoles[0]": "network: {additionalNodeIngressRules: [{protocol: tcp, sourceSecurityGroupRoles: [bastion]}]}",
		"spec.controlPlaneLoadBalancer.additionalSecurityGroups[0]":              "controlPlaneLoadBalancer: {additionalSecurityGroups: [sg-0123]}",
		"spec.controlPlaneLoadBalancer.subnets[0]":                               "controlPlaneLoadBalancer: {subnets: [subnet-0a]}",
		"spec.controlPlaneLoadBalancer.scheme":                                   "network: {subnets: [{id: x, cidrBlock: 10.0.9.0/24}]}",
		"spec.sshKeyName":                                                        "bastion: {enabled: true}\nsshKeyName: absent",
		"spec.bastion.ami":                                                       "bastion: {enabled: true, ami: ami-0bbbbbbbbbbbbbbbb}\nsshKeyName: ''",
	} {
		simulate(t, func(r *rig) {
			r.cloud.Stock(r.draft("c", lentNet))
			report := r.preview(r.draft("c", spec))
			equal(r, "problems", each(report.Problems, func(f plan.Finding) string { return f.Field }), []string{field})
			equal(r, "actions", actions(report), nil)
		})
	}
}
