// Package apirecord plans the Route 53 record of a cluster's API. A record takes
// no tags, so it counts as the cluster's only while it leads to the cluster's balancer.
package apirecord

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/plan"
)

const recordType, recordTTL = "CNAME", 60

type step = plan.Step[*aws.Account]

// Place is where a record is, and where it leads. It is stored before the record is made.
type Place struct {
	Zone   string `json:"zone"`
	Name   string `json:"name"`
	Target string `json:"target"`
}

// Locate finds the place for a record. Without one, it says why no record is made.
func Locate(ctx context.Context, account *aws.Account, want awsv1.APIRecord, balancer string) (place Place, skipped string, err error) {
	zones, err := account.HostedZones(ctx, aws.Recent)
	if err == nil && len(nearest(zones, want)) == 0 {
		zones, err = account.HostedZones(ctx, aws.Fresh)
	}
	if fault.IsPermanent(err) && want.Zone == "" {
		return Place{}, fmt.Sprintf("no record is made for %s, as the hosted zones cannot be read (%v); allow that call, or use the balancer's own name", want.Name, err), nil
	} else if err != nil {
		return Place{}, "", fmt.Errorf("list hosted zones: %w", err)
	}
	switch zones = nearest(zones, want); {
	case len(zones) == 1:
		return Place{Zone: zones[0].ID, Name: want.Name, Target: strings.ToLower(balancer)}, "", nil
	case len(zones) > 1:
		return Place{}, "", fault.Permanentf("the zones %s and %s could both hold %s; give the id of one", zones[0].ID, zones[1].ID, want.Name)
	case want.Zone != "":
		return Place{}, "", fault.Permanentf("the account has no hosted zone %q that can hold %s; correct it, or remove it", want.Zone, want.Name)
	}
	return Place{}, fmt.Sprintf("no record is made for %s, as the account has no hosted zone for it; create one, or use the balancer's own name", want.Name), nil
}

// nearest returns the suitable zones with the longest name.
func nearest(zones []aws.HostedZone, want awsv1.APIRecord) []aws.HostedZone {
	named := strings.ToLower(strings.TrimSuffix(want.Zone, "."))
	zones = slices.DeleteFunc(slices.Clone(zones), func(zone aws.HostedZone) bool {
		chosen := zone.ID == want.Zone || (zone.Private == want.Private && (named == "" || named == zone.Name))
		return !chosen || !strings.HasSuffix(want.Name, "."+zone.Name)
	})
	longest := 0
	for _, zone := range zones {
		longest = max(longest, len(zone.Name))
	}
	return slices.DeleteFunc(zones, func(zone aws.HostedZone) bool { return len(zone.Name) < longest })
}

// Observe reads what is at a place, which may be the zero one.
func Observe(ctx context.Context, account *aws.Account, place Place) (aws.DNSRecord, error) {
	if place.Zone == "" {
		return aws.DNSRecord{}, nil
	}
	have, err := account.DNSRecordAt(ctx, place.Zone, place.Name)
	if err != nil {
		return have, fmt.Errorf("read the record %s: %w", place.Name, err)
	}
	return have, nil
}

func (p Place) holds(have aws.DNSRecord) bool {
	return have.Type == recordType && have.Target == p.Target
}

func (p Place) step(verb plan.Verb, change plan.Change, call func(context.Context, *aws.Account) error) []step {
	return []step{{
		Key: plan.Key("dns-record/" + p.Name), Verb: verb, Diff: []plan.Change{change},
		Run: func(ctx context.Context, account *aws.Account, _ plan.Inputs) (plan.Outcome, error) {
			return plan.Outcome{}, call(ctx, account)
		},
	}}
}

// Build plans the record at a place, given what is there. It never replaces another's.
func (p Place) Build(have aws.DNSRecord) ([]plan.Step[*aws.Account], error) {
	switch {
	case p.Zone == "" || p.holds(have):
		return nil, nil
	case have.Name != "":
		return nil, fault.Permanentf("zone %s has a record %s already, which leads to %q; delete it, or give the API another name", p.Zone, p.Name, have.Target)
	}
	return p.step(plan.Create, plan.Change{Field: recordType, To: cmp.Or(p.Target, "the load balancer")}, func(ctx context.Context, account *aws.Account) error {
		return account.CreateDNSRecord(ctx, p.Zone, aws.DNSRecord{Name: p.Name, Type: recordType, Target: p.Target, TTL: recordTTL})
	}), nil
}

// Teardown plans the deletion of the record at a place, if it still leads to the balancer.
func (p Place) Teardown(have aws.DNSRecord) []plan.Step[*aws.Account] {
	if !p.holds(have) {
		return nil
	}
	return p.step(plan.Delete, plan.Change{Field: recordType, From: p.Target}, func(ctx context.Context, account *aws.Account) error {
		return account.DeleteDNSRecord(ctx, p.Zone, have)
	})
}
