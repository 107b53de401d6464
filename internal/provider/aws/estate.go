package aws

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/provider/aws/cluster/planner"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

// Estate is one region of an account.
type Estate struct{ Account *cloud.Account }

// Owners implements contract.Estate.
func (e Estate) Owners(ctx context.Context) ([]contract.Orphan, error) {
	resources, err := e.Account.Tagged(ctx)
	byOwner := map[string]contract.Orphan{}
	for _, r := range resources {
		id := r.Tags[cloud.OwnerTag]
		byOwner[id] = contract.Orphan{
			Owner: id, Cluster: cmp.Or(byOwner[id].Cluster, r.Tags[cloud.ClusterTag]),
			Resources: append(byOwner[id].Resources, contract.OrphanResource{Kind: string(r.Kind), ID: r.ID}),
		}
	}
	return slices.Collect(maps.Values(byOwner)), err
}

// Clear implements contract.Estate.
func (e Estate) Clear(ctx context.Context, orphan contract.Orphan) (string, error) {
	namespace, name, _ := strings.Cut(orphan.Cluster, "/")
	s := planner.Situation{Owner: cloud.Owner{ID: orphan.Owner, Namespace: namespace, Name: name}, Provisioned: true, Now: time.Now()}
	if waiting, err := e.clearLoose(ctx, s.Owner); waiting != "" || err != nil {
		return waiting, err
	}
	// Its security groups lead to a VPC that it only borrowed, whose subnets have its tags.
	groups, err := e.Account.Find(ctx, cloud.KindSecurityGroup, cloud.Now, orphan.Owner)
	if len(groups) > 0 {
		s.Spec.Network.VPC.ID = groups[0].VPC
	}
	if err == nil {
		s.Cloud, err = e.Account.Survey(ctx, cloud.Now, orphan.Owner, s.Spec.Network.VPC.ID)
	}
	if err == nil {
		s.Instances, err = e.Account.Instances(ctx, cloud.Now, orphan.Owner)
	}
	teardown := planner.Teardown(s)
	if err != nil || len(teardown.Steps) == 0 {
		return "", err
	}
	journal, _ := plan.OpenJournal("", nil) // deletes enter nothing in it
	result, err := plan.Execute(ctx, e.Account, teardown, journal)
	return cmp.Or(result.Waiting(), "a last look"), err
}

// clearLoose deletes what the cluster's machines and pools would have. A group must go before its instances, or it makes more.
func (e Estate) clearLoose(ctx context.Context, owner cloud.Owner) (string, error) {
	secrets, err := e.Account.Secrets(ctx)
	errs := []error{err}
	for _, secret := range secrets {
		if owner.Owns(secret.Tags) {
			errs = append(errs, e.Account.DeleteSecret(ctx, secret.ID))
		}
	}
	groups, groupsErr := e.Account.ScalingGroups(ctx, cloud.Now, owner.ID)
	templates, templatesErr := e.Account.LaunchTemplates(ctx, cloud.Now, owner.ID)
	var steps plan.Plan[*cloud.Account]
	for _, group := range groups {
		steps.Add(scaling.Teardown(scaling.Remains{Group: &group}).Steps...)
	}
	for _, template := range templates {
		steps.Add(scaling.Teardown(scaling.Remains{Templates: []cloud.TemplateRef{{ID: template.ID}}}).Steps...)
	}
	journal, _ := plan.OpenJournal("", nil) // deletes enter nothing in it
	result, err := plan.Execute(ctx, e.Account, steps, journal)
	return result.Waiting(), errors.Join(append(errs, groupsErr, templatesErr, err)...)
}
