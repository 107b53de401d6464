package setup

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/provider/aws/userdata"
)

// The published cluster templates name these instance profiles.
const (
	controlPlaneName = "control-plane.cluster-api-provider-aws.sigs.k8s.io"
	nodesName        = "nodes.cluster-api-provider-aws.sigs.k8s.io"
	controllersName  = "controllers.cluster-api-provider-aws.sigs.k8s.io"

	policyName = "bulkhead"
	secretsARN = "arn:*:secretsmanager:*:*:secret:" + userdata.NamePrefix + "*"
)

// role is an IAM role with one inline policy, in an instance profile of the same name.
type role struct {
	// label is its name within a CloudFormation template.
	label, name string
	policy      policy
}

type policy struct {
	Version   string
	Statement []statement
}

type statement struct {
	Sid       string `json:",omitempty"`
	Effect    string
	Principal map[string]string `json:",omitempty"`
	Action    []string
	Resource  []string                       `json:",omitempty"`
	Condition map[string]map[string][]string `json:",omitempty"`
}

func policyOf(statements ...statement) policy {
	return policy{Version: "2012-10-17", Statement: statements}
}

// allow permits the actions, given as words, on every resource.
func allow(sid, service, actions string) statement {
	s := statement{Sid: sid, Effect: "Allow", Resource: []string{"*"}}
	for action := range strings.FieldsSeq(actions) {
		s.Action = append(s.Action, service+":"+action)
	}
	return s
}

func (s statement) on(resources ...string) statement {
	s.Resource = resources
	return s
}

func (s statement) when(key string, values ...string) statement {
	s.Condition = map[string]map[string][]string{"StringEquals": {key: values}}
	return s
}

var trustEC2 = policyOf(statement{Effect: "Allow", Principal: map[string]string{"Service": "ec2.amazonaws.com"}, Action: []string{"sts:AssumeRole"}})

var roles = []role{
	{"ControlPlane", controlPlaneName, policyOf(slices.Concat(instanceStatements("control-plane"), addOnStatements)...)},
	{"Nodes", nodesName, policyOf(instanceStatements("node")...)},
	{"Controllers", controllersName, policyOf(bulkheadStatements...)},
}

// instanceStatements goes by the secret's role tag, so that a worker cannot read the control plane's certificate keys.
func instanceStatements(machineRole string) []statement {
	return []statement{
		allow("ReadOwnUserData", "secretsmanager", "GetSecretValue").on(secretsARN).when("aws:ResourceTag/"+aws.RoleTag, machineRole),
		allow("DescribeNodes", "ec2", "DescribeInstances DescribeRegions"),
		allow("PullImages", "ecr", "BatchCheckLayerAvailability BatchGetImage GetAuthorizationToken GetDownloadUrlForLayer"),
	}
}

// addOnStatements serves the cloud controller and the EBS driver, which run on the control plane.
var addOnStatements = []statement{
	allow("CloudControllerNetwork", "ec2", `
		DescribeAvailabilityZones DescribeInstanceTopology DescribeRouteTables DescribeSecurityGroups DescribeSubnets DescribeVpcs
		AuthorizeSecurityGroupIngress CreateRoute CreateSecurityGroup CreateTags DeleteRoute DeleteSecurityGroup
		ModifyInstanceAttribute RevokeSecurityGroupIngress`),
	allow("CloudControllerBalancers", "elasticloadbalancing", `
		DescribeListeners DescribeLoadBalancerAttributes DescribeLoadBalancerPolicies DescribeLoadBalancers
		DescribeTargetGroupAttributes DescribeTargetGroups DescribeTargetHealth
		AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
		CreateListener CreateLoadBalancer CreateLoadBalancerListeners CreateLoadBalancerPolicy CreateTargetGroup
		DeleteListener DeleteLoadBalancer DeleteLoadBalancerListeners DeleteTargetGroup
		DeregisterInstancesFromLoadBalancer DeregisterTargets DetachLoadBalancerFromSubnets
		ModifyListener ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes
		RegisterInstancesWithLoadBalancer RegisterTargets SetLoadBalancerPoliciesForBackendServer SetLoadBalancerPoliciesOfListener`),
	allow("Volumes", "ec2", "DescribeVolumes DescribeVolumesModifications AttachVolume CreateVolume DeleteVolume DetachVolume ModifyVolume"),
	allow("ServiceLinkedRoles", "iam", "CreateServiceLinkedRole").when("iam:AWSServiceName", "elasticloadbalancing.amazonaws.com"),
}

// bulkheadStatements lists the calls that Bulkhead's controllers make. A test holds it to the code.
var bulkheadStatements = []statement{
	allow("Read", "ec2", `
		DescribeAddresses DescribeAvailabilityZones DescribeImages DescribeInstanceTypes DescribeInstances DescribeInternetGateways
		DescribeKeyPairs DescribeNatGateways DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroups
		DescribeSubnets DescribeVpcEndpoints DescribeVpcs`),
	allow("Network", "ec2", `
		AllocateAddress AssociateRouteTable AttachInternetGateway AuthorizeSecurityGroupIngress
		CreateInternetGateway CreateNatGateway CreateRoute CreateRouteTable CreateSecurityGroup CreateSubnet CreateTags CreateVpc
		DeleteInternetGateway DeleteNatGateway DeleteNetworkInterface DeleteRouteTable DeleteSecurityGroup DeleteSubnet DeleteTags DeleteVpc
		DetachInternetGateway DisassociateRouteTable ModifySubnetAttribute ModifyVpcAttribute ReleaseAddress
		ReplaceRoute ReplaceRouteTableAssociation RevokeSecurityGroupIngress UpdateSecurityGroupRuleDescriptionsIngress`),
	allow("Instances", "ec2", "ModifyNetworkInterfaceAttribute RunInstances TerminateInstances"),
	allow("LaunchTemplates", "ec2", `
		DescribeLaunchTemplateVersions DescribeLaunchTemplates
		CreateLaunchTemplate CreateLaunchTemplateVersion DeleteLaunchTemplate DeleteLaunchTemplateVersions ModifyLaunchTemplate`),
	allow("ScalingGroups", "autoscaling", `
		DescribeAutoScalingGroups DescribeScalingActivities DescribeWarmPool
		AttachLoadBalancerTargetGroups AttachLoadBalancers CreateAutoScalingGroup CreateOrUpdateTags
		DeleteAutoScalingGroup DeleteLaunchConfiguration DeleteTags DetachInstances DetachLoadBalancerTargetGroups DetachLoadBalancers
		ResumeProcesses SetInstanceProtection SuspendProcesses TerminateInstanceInAutoScalingGroup UpdateAutoScalingGroup`),
	allow("Balancers", "elasticloadbalancing", `
		DescribeListeners DescribeLoadBalancers DescribeTags DescribeTargetGroups DescribeTargetHealth
		AddTags ApplySecurityGroupsToLoadBalancer AttachLoadBalancerToSubnets ConfigureHealthCheck
		CreateListener CreateLoadBalancer CreateLoadBalancerListeners CreateTargetGroup
		DeleteListener DeleteLoadBalancer DeleteLoadBalancerListeners DeleteTargetGroup
		DeregisterInstancesFromLoadBalancer DeregisterTargets DetachLoadBalancerFromSubnets
		ModifyListener ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes
		RegisterInstancesWithLoadBalancer RegisterTargets RemoveTags SetSecurityGroups SetSubnets`),
	// Load balancing makes this call with the caller's rights when it creates a balancer.
	allow("BalancerPrerequisites", "ec2", "DescribeAccountAttributes"),
	allow("UserData", "secretsmanager", "CreateSecret DeleteSecret TagResource").on(secretsARN),
	allow("FindOrphans", "secretsmanager", "ListSecrets"),
	allow("ImageParameters", "ssm", "GetParameter").on("arn:*:ssm:*::parameter/aws/service/*"),
	allow("APIRecords", "route53", "ChangeResourceRecordSets ListHostedZones ListResourceRecordSets"),
	// Making roles is left out: whoever may do that can give themselves any right.
	allow("CheckProfiles", "iam", "GetInstanceProfile"),
	allow("PassNodeRoles", "iam", "PassRole").on("arn:*:iam::*:role/"+controlPlaneName, "arn:*:iam::*:role/"+nodesName),
	allow("ServiceLinkedRoles", "iam", "CreateServiceLinkedRole").when("iam:AWSServiceName",
		"autoscaling.amazonaws.com", "elasticloadbalancing.amazonaws.com", "spot.amazonaws.com"),
}
