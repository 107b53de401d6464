package awssim

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	route53types "github.com/aws/aws-sdk-go-v2/service/route53/types"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
)

func init() {
	handle(listHostedZones)
	handle(listRecordSets)
	handle(changeRecordSets)
}

type hostedZone struct {
	Resource
	Name    string
	Private bool
	// Records holds one record for each name, which ends in a dot.
	Records table[*DNSRecord]
}

// DNSRecord is a simulated record set with one value. Its ID is its name.
type DNSRecord struct {
	Resource
	Type, Value string
	TTL         int64
}

// DNSRecords lists the records of every hosted zone.
func (c *Cloud) DNSRecords() (records []DNSRecord) {
	c.view(func() { records = each(c.account.dnsRecords(), deepCopy[DNSRecord, *DNSRecord]) })
	return records
}

func (a *account) dnsRecords() []*DNSRecord {
	var all []*DNSRecord
	for _, zone := range a.HostedZones.all() {
		all = append(all, zone.Records.all()...)
	}
	return all
}

// stockZone supplies the zone that a record names, or else the one just above it.
func (s *stocker) stockZone(record *awsv1.APIRecord) {
	if record == nil {
		return
	}
	_, name, _ := strings.Cut(record.Name, ".")
	id := record.Zone
	if strings.Contains(id, ".") {
		id, name = "", strings.TrimSuffix(id, ".")
	}
	if id == "" {
		id = "Z" + strings.ToUpper(digest(name, record.Private)[:20])
	}
	if lacks(s, s.account.HostedZones, id) && !slices.Contains(s.account.Withheld, name) {
		s.account.HostedZones.add(&hostedZone{Resource: s.stocked(id), Name: name + ".", Private: record.Private})
	}
}

func (r *request) hostedZone(id *string) (*hostedZone, error) {
	if zone := r.account.HostedZones[path.Base(value(id))]; zone != nil {
		return zone, nil
	}
	return nil, refuse("NoSuchHostedZone", "No hosted zone found with ID: %s", value(id))
}

func listHostedZones(r *request, _ *route53.ListHostedZonesInput) (*route53.ListHostedZonesOutput, error) {
	return &route53.ListHostedZonesOutput{HostedZones: each(r.account.HostedZones.all(), func(zone *hostedZone) route53types.HostedZone {
		return route53types.HostedZone{Id: new("/hostedzone/" + zone.ID), Name: new(zone.Name), Config: &route53types.HostedZoneConfig{PrivateZone: zone.Private}}
	})}, nil
}

// listRecordSets goes on past the name that it starts at, as Route 53 does.
func listRecordSets(r *request, in *route53.ListResourceRecordSetsInput) (*route53.ListResourceRecordSetsOutput, error) {
	zone, err := r.hostedZone(in.HostedZoneId)
	if err != nil {
		return nil, err
	}
	out := &route53.ListResourceRecordSetsOutput{}
	for _, name := range slices.Sorted(maps.Keys(zone.Records)) {
		if record := zone.Records[name]; name >= value(in.StartRecordName) {
			out.ResourceRecordSets = append(out.ResourceRecordSets, route53types.ResourceRecordSet{
				Name: &name, Type: route53types.RRType(record.Type), TTL: new(record.TTL), ResourceRecords: []route53types.ResourceRecord{{Value: new(record.Value)}},
			})
		}
	}
	return out, nil
}

func changeRecordSets(r *request, in *route53.ChangeResourceRecordSetsInput) (*route53.ChangeResourceRecordSetsOutput, error) {
	zone, err := r.hostedZone(in.HostedZoneId)
	if err != nil {
		return nil, err
	}
	records := table[*DNSRecord]{}
	maps.Copy(records, zone.Records)
	for _, change := range in.ChangeBatch.Changes {
		set := change.ResourceRecordSet
		name := strings.TrimSuffix(value(set.Name), ".") + "."
		if len(set.ResourceRecords) != 1 || !strings.HasSuffix(name, "."+zone.Name) {
			return nil, refuse("InvalidChangeBatch", "RRSet with DNS name %s is not permitted in zone %s", name, zone.Name)
		}
		given := &DNSRecord{Resource: r.newResource(name, nil), Type: string(set.Type), Value: value(set.ResourceRecords[0].Value), TTL: value(set.TTL)}
		switch have := records[name]; {
		case change.Action == route53types.ChangeActionCreate && have != nil:
			return nil, refuse("InvalidChangeBatch", "Tried to create resource record set %s but it already exists", name)
		case change.Action != route53types.ChangeActionDelete:
			records.add(given)
		case have == nil || have.Type != given.Type || have.Value != given.Value || have.TTL != given.TTL:
			return nil, refuse("InvalidChangeBatch", "Tried to delete resource record set %s but the values provided do not match", name)
		default:
			delete(records, name)
		}
	}
	zone.Records = records
	return &route53.ChangeResourceRecordSetsOutput{ChangeInfo: &route53types.ChangeInfo{Id: new("/change/" + r.unique(12)), Status: route53types.ChangeStatusInsync}}, nil
}
