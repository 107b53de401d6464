package moto

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var ruleAction = regexp.MustCompile(`^((Authorize|Revoke)SecurityGroup|UpdateSecurityGroupRuleDescriptions)(In|E)gress$`)

// givePortsToPortlessRules lets moto take a rule for a protocol such as IP-in-IP, which AWS takes without ports.
func givePortsToPortlessRules(call Call, body []byte) []byte {
	if !ruleAction.MatchString(call.Action) {
		return body
	}
	for key := range call.Form {
		rule, isProtocol := strings.CutSuffix(key, "IpProtocol")
		understood := slices.Contains([]string{"-1", "tcp", "udp", "icmp", "6", "17", "1"}, call.Form.Get(key))
		if isProtocol && !understood && !call.Form.Has(rule+"FromPort") {
			body = fmt.Appendf(body, "&%sFromPort=-1&%sToPort=-1", rule, rule)
		}
	}
	return body
}

// listNoTargetGroups gives the empty list that AWS gives for a balancer without target groups, where moto fails.
func listNoTargetGroups(call Call, reply *Reply) {
	if call.Action == "DescribeTargetGroups" && call.Form.Has("LoadBalancerArn") && bytes.Contains(reply.Body, []byte("<Code>TargetGroupNotFound</Code>")) {
		*reply = Reply{
			Status: http.StatusOK, Header: http.Header{"Content-Type": {"text/xml"}},
			Body: []byte("<DescribeTargetGroupsResponse><DescribeTargetGroupsResult><TargetGroups/></DescribeTargetGroupsResult></DescribeTargetGroupsResponse>"),
		}
	}
}

// reportMissingTemplate gives AWS's error for a name that no launch template has, where moto says that no name was given.
func reportMissingTemplate(call Call, reply *Reply) {
	if call.Action == "DeleteLaunchTemplate" && call.Form.Get("LaunchTemplateName") != "" {
		reply.Body = bytes.Replace(reply.Body, []byte(">MissingParameter<"), []byte(">InvalidLaunchTemplateName.NotFoundException<"), 1)
	}
}

var idOrVersion = regexp.MustCompile(`<InstanceId>[^<]*<|<Version>[^<]*<`)

// KeepLaunchVersions reports each instance of a scaling group with the template version that the group had when
// the instance was first listed. moto gives them all the template's default version, so a roll would never end.
func (p *proxy) KeepLaunchVersions() {
	var launchedFrom sync.Map
	p.After(func(call Call, reply *Reply) bool {
		if call.Action != "DescribeAutoScalingGroups" {
			return true
		}
		var instance, groupVersion string
		reply.Body = []byte(idOrVersion.ReplaceAllStringFunc(string(reply.Body), func(element string) string {
			switch {
			case strings.HasPrefix(element, "<InstanceId>"):
				instance = element
			case instance == "":
				groupVersion = element
			default:
				version, _ := launchedFrom.LoadOrStore(instance, groupVersion)
				instance, element = "", fmt.Sprint(version)
			}
			return element
		}))
		return true
	})
}
