package aws

import (
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	route53types "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// HostedZone is a Route 53 zone. Like every name here, its name is in lower case and has no final dot.
type HostedZone struct {
	ID, Name string
	Private  bool
}

// DNSRecord is the first value of a record set.
type DNSRecord struct {
	Name, Type, Target string
	TTL                int64
}

var hostedZoneLookup = &lookup[[]HostedZone]{}

func bareName(name *string) string {
	return strings.ToLower(strings.TrimSuffix(aws.ToString(name), "."))
}

// HostedZones returns the account's zones.
func (a *Account) HostedZones(ctx context.Context, age Age) ([]HostedZone, error) {
	return hostedZoneLookup.in(a).get(ctx, age, "", func() ([]HostedZone, error) {
		pages := route53.NewListHostedZonesPaginator(route53.NewFromConfig(a.config), &route53.ListHostedZonesInput{})
		return allPages(ctx, pages, func(page *route53.ListHostedZonesOutput) []HostedZone {
			return each(page.HostedZones, func(zone route53types.HostedZone) HostedZone {
				return HostedZone{ID: path.Base(aws.ToString(zone.Id)), Name: bareName(zone.Name), Private: present(zone.Config).PrivateZone}
			})
		})
	})
}

// DNSRecordAt returns one of the records with a name, or the zero record if there is none, or no such zone.
func (a *Account) DNSRecordAt(ctx context.Context, zoneID, name string) (DNSRecord, error) {
	out, err := route53.NewFromConfig(a.config).ListResourceRecordSets(ctx,
		&route53.ListResourceRecordSetsInput{HostedZoneId: &zoneID, StartRecordName: new(name + "."), MaxItems: aws.Int32(1)})
	if Code(err) == "NoSuchHostedZone" {
		return DNSRecord{}, nil
	}
	if err != nil || len(out.ResourceRecordSets) == 0 || bareName(out.ResourceRecordSets[0].Name) != name {
		return DNSRecord{}, Plain(err)
	}
	set := out.ResourceRecordSets[0]
	record := DNSRecord{Name: name, Type: string(set.Type), Target: bareName(present(set.AliasTarget).DNSName), TTL: aws.ToInt64(set.TTL)}
	if len(set.ResourceRecords) > 0 {
		record.Target = bareName(set.ResourceRecords[0].Value)
	}
	return record, nil
}

// CreateDNSRecord fails if the name is taken.
func (a *Account) CreateDNSRecord(ctx context.Context, zoneID string, record DNSRecord) error {
	return a.changeDNSRecord(ctx, zoneID, route53types.ChangeActionCreate, record)
}

// DeleteDNSRecord fails unless the record is exactly as given.
func (a *Account) DeleteDNSRecord(ctx context.Context, zoneID string, record DNSRecord) error {
	return a.changeDNSRecord(ctx, zoneID, route53types.ChangeActionDelete, record)
}

func (a *Account) changeDNSRecord(ctx context.Context, zoneID string, action route53types.ChangeAction, record DNSRecord) error {
	_, err := route53.NewFromConfig(a.config).ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
		HostedZoneId: &zoneID,
		ChangeBatch: &route53types.ChangeBatch{Changes: []route53types.Change{{Action: action, ResourceRecordSet: &route53types.ResourceRecordSet{
			Name: new(record.Name + "."), Type: route53types.RRType(record.Type), TTL: &record.TTL,
			ResourceRecords: []route53types.ResourceRecord{{Value: &record.Target}},
		}}}},
	})
	return Plain(err)
}
