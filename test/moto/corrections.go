package moto

import (
	"bytes"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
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
