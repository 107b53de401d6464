package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// KindListener names the steps that make listeners. AWS deletes those with their balancer.
const KindListener aws.Kind = "listener"

// listener is one port of a network balancer, with its target group.
type listener struct {
	port, targetPort int32
	// groupPrefix starts the target group's name.
	groupPrefix string
	health      aws.HealthCheck
}

func healthCheck(protocol, port, path string, timing awsv1.HealthCheckTiming) aws.HealthCheck {
	check := aws.HealthCheck{
		Protocol: cmp.Or(protocol, "TCP"), Port: port,
		Interval: int32(cmp.Or(timing.IntervalSeconds, 10)), Timeout: int32(cmp.Or(timing.TimeoutSeconds, 5)),
		Healthy: int32(cmp.Or(timing.ThresholdCount, 5)), Unhealthy: int32(cmp.Or(timing.UnhealthyThresholdCount, 3)),
	}
	if protocol == "HTTP" || protocol == "HTTPS" {
		check.Path = path
	}
	return check
}

func apiHealthCheck(spec awsv1.AWSLoadBalancerSpec) aws.HealthCheck {
	timing := cmp.Or(spec.HealthCheck, &awsv1.HealthCheckTiming{})
	return healthCheck(spec.HealthCheckProtocol, strconv.Itoa(apiServerPort), "/readyz", *timing)
}

func healthChange(from, to aws.HealthCheck) plan.Change {
	return plan.Change{Field: "health check", From: from.String(), To: to.String()}
}

func (b *builder) networkSettings(key plan.Key, spec awsv1.AWSLoadBalancerSpec, tags aws.Tags) {
	change := plan.Change{Field: "cross-zone balancing", To: strconv.FormatBool(spec.CrossZoneLoadBalancing)}
	b.set(key, change, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
		return a.SetCrossZone(ctx, in.ID(key), spec.CrossZoneLoadBalancing)
	})
	listeners := []listener{{port: b.APIPort, targetPort: apiServerPort, groupPrefix: "apiserver-target-", health: apiHealthCheck(spec)}}
	for i, extra := range spec.AdditionalListeners {
		port := int32(extra.Port)
		if slices.ContainsFunc(listeners, func(l listener) bool { return l.port == port }) {
			b.refuse(balancerPath.Child("additionalListeners").Index(i).Child("port"), "port %d has a listener already; choose another", port)
			continue
		}
		check := cmp.Or(extra.HealthCheck, &awsv1.ListenerHealthCheck{})
		listeners = append(listeners, listener{
			port: port, targetPort: port, groupPrefix: "additional-listener-",
			health: healthCheck(check.Protocol, cmp.Or(check.Port, strconv.Itoa(int(port))), cmp.Or(check.Path, "/"), check.HealthCheckTiming),
		})
	}
	for _, l := range listeners {
		groupKey, group := b.targetGroup(l, spec, tags[aws.NameTag])
		if b.id(key) != "" && slices.Contains(group.Balancers, b.id(key)) {
			continue
		}
		// A repeat makes no second listener, so this create needs no journal.
		forward := updateStep(keyOf(KindListener, strconv.Itoa(int(l.port))), b.exists(key, groupKey),
			[]plan.Change{{Field: "forwards to", To: string(groupKey)}},
			func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
				return a.Forward(ctx, in.ID(key), l.port, in.ID(groupKey), tags)
			})
		forward.Verb = plan.Create
		b.out.Plan.Add(forward)
	}
}

func (b *builder) targetGroup(l listener, spec awsv1.AWSLoadBalancerSpec, title string) (plan.Key, aws.TargetGroup) {
	key := keyOf(aws.KindTargetGroup, strconv.Itoa(int(l.port)))
	w := wish{
		key: key, name: title, role: balancerRole, needs: usable(vpcKey),
		diff: []plan.Change{{Field: "port", To: fmt.Sprintf("TCP %d", l.targetPort)}, healthChange(aws.HealthCheck{}, l.health)},
		create: func(ctx context.Context, a *aws.Account, in plan.Inputs, tags aws.Tags) (string, error) {
			return a.CreateTargetGroup(ctx, aws.TargetGroup{
				Resource: aws.Resource{VPC: in.ID(vpcKey), Tags: tags},
				Name:     l.groupPrefix + shortHash(in.Nonce, 5), Port: l.targetPort, Health: l.health,
			})
		},
	}
	// A target group outlives a VPC that someone deletes.
	if held, _ := b.held.of(key); b.id(vpcKey) != "" && differs(held.VPC, b.id(vpcKey)) {
		w.outdated = &plan.Change{Field: "VPC", From: held.VPC, To: b.id(vpcKey)}
	}
	have, exists := aws.ByID(b.Cloud.TargetGroups, b.ensure(w))
	if exists {
		status := &b.out.Network.APIServerELB
		status.TargetGroups = append(status.TargetGroups, awsv1.TargetGroup{ARN: have.ID, Port: l.targetPort})
	}
	if exists && have.Health != l.health {
		b.update(key, "health", nil, healthChange(have.Health, l.health), func(ctx context.Context, a *aws.Account, _ plan.Inputs) error {
			return a.SetTargetHealthCheck(ctx, have.ID, l.health)
		})
	}
	preserve := strconv.FormatBool(spec.PreserveClientIP)
	b.set(key, plan.Change{Field: "preserve client addresses", To: preserve}, func(ctx context.Context, a *aws.Account, in plan.Inputs) error {
		return a.SetTargetAttributes(ctx, in.ID(key), map[string]string{
			"preserve_client_ip.enabled": preserve,
			// An API server that is shutting down gets time to finish its requests.
			"target_health_state.unhealthy.connection_termination.enabled": "false",
			"target_health_state.unhealthy.draining_interval_seconds":      "300",
		})
	})
	return key, have
}
