package search

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/google/go-cmp/cmp"

	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/world"
)

const region = "us-east-1"

type awsCloud struct {
	*awssim.Cloud
	t *testing.T
	// stranger is a VPC that no cluster owns.
	stranger string
}

// newAWS starts with a stranger's VPC that has the subject's name and Cluster API's tag for it.
func newAWS(t *testing.T, w *world.World) cloud {
	reply, err := w.AWS.EC2(region).CreateVpc(t.Context(), &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), TagSpecifications: []ec2types.TagSpecification{{
		ResourceType: ec2types.ResourceTypeVpc, Tags: []ec2types.Tag{
			{Key: new("Name"), Value: new(subjectName + "-vpc")}, {Key: new("sigs.k8s.io/cluster-api-provider-aws/cluster/" + subjectName), Value: new("owned")},
		},
	}}})
	must(t, err)
	return awsCloud{Cloud: w.AWS, t: t, stranger: *reply.Vpc.VpcId}
}

func newEKS(t *testing.T, w *world.World) cloud {
	w.AWS.PutRepository(region, "web", "IMMUTABLE")
	return awsCloud{Cloud: w.AWS, t: t}
}

var errConnection = errors.New("connection reset by peer")

func (c awsCloud) intercept(decide func(string, bool) effect) {
	var pending sync.Map // by the call's input
	c.Before(func(_ context.Context, call awssim.Call) error {
		e := decide(call.String(), call.IsWrite())
		switch e.refusal {
		case unreachable:
			return errConnection
		case throttled:
			return awssim.Error("RequestLimitExceeded", "Request limit exceeded.")
		case serverError:
			return awssim.Error("InternalError", "An internal error has occurred")
		case expired:
			return awssim.Error("ExpiredToken", "The security token included in the request is expired")
		}
		pending.Store(call.Input, e)
		return nil
	})
	c.After(func(_ context.Context, call awssim.Call, reply any) error {
		stored, _ := pending.LoadAndDelete(call.Input)
		e, _ := stored.(effect)
		if e.after != nil {
			e.after()
		}
		if e.absent != nil {
			removeFields("", reflect.ValueOf(reply), once(e.absent))
		}
		if e.dropReply {
			return errConnection
		}
		return nil
	})
}

// once gives all the items of a reply's list the same answer.
func once(absent func(string) bool) func(string) bool {
	answers := map[string]bool{}
	return func(path string) bool {
		if _, asked := answers[path]; !asked {
			answers[path] = absent(path)
		}
		return answers[path]
	}
}

func removeFields(path string, v reflect.Value, absent func(string) bool) {
	switch v.Kind() {
	case reflect.Pointer:
		removeFields(path, v.Elem(), absent)
	case reflect.Slice:
		for i := range v.Len() {
			removeFields(path, v.Index(i), absent)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			switch inner := path + "." + field.Name; {
			case !field.IsExported() || value.IsZero():
			case absent(inner):
				value.SetZero()
			default:
				removeFields(inner, value, absent)
			}
		}
	}
}

func (c awsCloud) degrade(lag time.Duration, pageSize int) {
	c.DelayReads(lag)
	c.SetPageSize(pageSize)
}

var leftover = regexp.MustCompile(`^([^(]+) ([^ (]+)(?: \(|$)`)

func (c awsCloud) resources() map[string]string {
	kinds := map[string]string{}
	for _, name := range c.Leftovers() {
		parts := leftover.FindStringSubmatch(name)
		kinds[parts[2]] = parts[1]
	}
	return kinds
}

func (c awsCloud) protect(mayRestate bool) func() []string {
	foreign, before := c.resources(), c.states()
	c.ResetCalls()
	return func() (touched []string) {
		after := c.states()
		for _, call := range c.Writes() {
			input, err := json.Marshal(call.Input)
			must(c.t, err)
			for id := range foreign {
				diff := cmp.Diff(before[id], after[id])
				restated := mayRestate && id != c.stranger && before[id] != nil && diff == ""
				if strings.Contains(string(input), `"`+id+`"`) && !restated {
					touched = append(touched, fmt.Sprint(id, " by ", call, diff))
				}
			}
		}
		return touched
	}
}

// states gives all that the simulation holds of each resource, by id.
func (c awsCloud) states() map[string]any {
	snapshot, err := c.Snapshot()
	must(c.t, err)
	var account any
	must(c.t, json.Unmarshal(snapshot, &account))
	states := map[string]any{}
	var collect func(any)
	collect = func(value any) {
		members, _ := value.(map[string]any)
		for key, member := range members {
			if fields, _ := member.(map[string]any); fields["ID"] == key {
				states[key] = member
			} else {
				collect(member)
			}
		}
	}
	collect(account)
	return states
}

func (c awsCloud) meddle(n int, spared map[string]string) string {
	api, balancing, ctx := c.EC2(region), c.ELBv2(region), c.t.Context()
	failure := func(_ any, err error) error { return err }
	acts := []struct {
		kind, verb string
		do         func(id string) error
	}{
		{"instance", "terminated", c.Terminate},
		{"NAT gateway", "deleted", func(id string) error {
			return failure(api.DeleteNatGateway(ctx, &ec2.DeleteNatGatewayInput{NatGatewayId: &id}))
		}},
		{"route table", "cleared", func(id string) error {
			return failure(api.DeleteRoute(ctx, &ec2.DeleteRouteInput{RouteTableId: &id, DestinationCidrBlock: new("0.0.0.0/0")}))
		}},
		{"security group", "opened", func(id string) error {
			return failure(api.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: &id, IpPermissions: []ec2types.IpPermission{
				{IpProtocol: new("tcp"), FromPort: new(int32(23)), ToPort: new(int32(23)), IpRanges: []ec2types.IpRange{{CidrIp: new("0.0.0.0/0")}}},
			}}))
		}},
		{"subnet", "stripped of its tags", func(id string) error {
			return failure(api.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: []string{id}}))
		}},
		{"listener", "deleted", func(id string) error {
			return failure(balancing.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: &id}))
		}},
		{"load balancer", "deleted", func(id string) error {
			return failure(balancing.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &id}))
		}},
	}
	act := acts[n%len(acts)]
	id := pick(c.resources(), spared, act.kind, n)
	if id == "" {
		return ""
	}
	must(c.t, act.do(id))
	return fmt.Sprintf("%s %s was %s", act.kind, id, act.verb)
}

// pick returns the id of the nth resource of a kind that is not spared, or nothing if there is none.
func pick(resources, spared map[string]string, kind string, n int) string {
	var ids []string
	for id := range resources {
		if resources[id] == kind && spared[id] == "" {
			ids = append(ids, id)
		}
	}
	if slices.Sort(ids); len(ids) == 0 {
		return ""
	}
	return ids[n%len(ids)]
}
