package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/apirecord"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/planner"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/profiles"
)

// accessAnnotation holds an accessRecord.
const accessAnnotation = "bulkhead.dev/access"

// accessRecord lists what a cluster may have made in IAM and Route 53, neither of which can be listed by tag.
type accessRecord struct {
	Profiles profiles.Record `json:"profiles,omitempty"`
	API      apirecord.Place `json:"api,omitzero"`
}

// accessDesign is the way to the spec's profiles and record. record must be stored before the plan is run.
type accessDesign struct {
	plan               planner.Plan
	record             accessRecord
	problems, warnings []planner.Remark
}

func accessOf(c *awsv1.AWSCluster) accessRecord {
	var record accessRecord
	if json.Unmarshal([]byte(c.Annotations[accessAnnotation]), &record) != nil {
		return accessRecord{}
	}
	return record
}

func (o observer) observeProfiles(ctx context.Context, names []string) (s profiles.Situation, err error) {
	for _, profile := range o.object.Spec.InstanceProfiles {
		names = append(names, profile.Name)
	}
	s = profiles.Situation{Owner: OwnerOf(o.object), Tags: o.object.Spec.AdditionalTags, Record: accessOf(o.object).Profiles, Now: time.Now()}
	s.Seen, err = profiles.Observe(ctx, o.account, slices.Compact(slices.Sorted(slices.Values(names))))
	s.Record = s.Confirmed()
	return s, err
}

// designAccess leaves the API's record out unless withRecord is set, since that needs the balancer's name.
func (o observer) designAccess(ctx context.Context, withRecord bool) (accessDesign, error) {
	d := accessDesign{record: accessOf(o.object)}
	s, err := o.observeProfiles(ctx, nil)
	if err == nil {
		d.plan.Steps, d.record.Profiles, err = s.Build(o.object.Spec.InstanceProfiles)
	}
	if err = d.refuse("spec.instanceProfiles", err); err != nil || !withRecord {
		return d, err
	}
	err = d.refuse("spec.apiRecord", o.designRecord(ctx, &d))
	return d, err
}

// refuse turns a permanent error into a problem, and returns any other.
func (d *accessDesign) refuse(field string, err error) error {
	if fault.IsPermanent(err) {
		d.problems = append(d.problems, planner.Remark{Field: field, Message: err.Error()})
		return nil
	}
	return err
}

// designRecord forgets an earlier place only once the record has gone from there.
func (o observer) designRecord(ctx context.Context, d *accessDesign) (err error) {
	var place apirecord.Place
	if want := o.object.Spec.APIRecord; want != nil {
		var skipped string
		if place, skipped, err = apirecord.Locate(ctx, o.account, *want, o.object.Status.Network.APIServerELB.DNSName); err != nil {
			return err
		} else if skipped != "" {
			d.warnings = append(d.warnings, planner.Remark{Field: "spec.apiRecord", Message: skipped})
			return nil
		}
	}
	if earlier := d.record.API; earlier != place {
		have, err := apirecord.Observe(ctx, o.account, earlier)
		if steps := earlier.Teardown(have); err != nil || len(steps) > 0 {
			d.plan.Add(steps...)
			return err
		}
	}
	have, err := apirecord.Observe(ctx, o.account, place)
	if err != nil {
		return err
	}
	steps, err := place.Build(have)
	d.plan.Add(steps...)
	d.record.API = place
	return err
}

// designAccessTeardown goes by the record, and by the spec in case that was lost.
func (o observer) designAccessTeardown(ctx context.Context) (accessDesign, error) {
	d := accessDesign{record: accessOf(o.object)}
	s, err := o.observeProfiles(ctx, slices.Collect(maps.Keys(d.record.Profiles)))
	// Credentials that could never read IAM have made nothing there, and must not block the delete.
	if err != nil && (len(d.record.Profiles) > 0 || !fault.IsPermanent(err)) {
		return d, err
	}
	have, err := apirecord.Observe(ctx, o.account, d.record.API)
	d.record.Profiles, d.plan.Steps = s.Record, append(s.Teardown(), d.record.API.Teardown(have)...)
	return d, err
}

// keepAccess runs designs until one is empty. It returns what is still awaited, if anything.
func keepAccess(ctx context.Context, p *pass, o observer, design func() (accessDesign, error)) (waiting string, err error) {
	for round := 0; ; round++ {
		d, err := design()
		if err != nil || len(d.problems) > 0 {
			return "", errors.Join(err, refusal(d.problems))
		}
		if err := saveAccess(ctx, p, d.record); err != nil || len(d.plan.Steps) == 0 {
			return "", err
		}
		journal, _ := plan.OpenJournal("", nil) // no step is journalled
		result, err := plan.Execute(ctx, o.account, d.plan, journal)
		if err != nil || len(result.Pending) > 0 || round == rounds {
			return waitingFor(result, d.plan), err
		}
	}
}

func saveAccess(ctx context.Context, p *pass, record accessRecord) error {
	if len(record.Profiles) == 0 {
		record.Profiles = nil
	}
	if reflect.DeepEqual(record, accessOf(p.Object)) {
		return nil
	}
	text, err := json.Marshal(record)
	if err != nil {
		return err
	}
	guard.SetAnnotation(p.Object, accessAnnotation, string(text))
	return p.Save(ctx)
}
