package aws

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	secrettypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
)

// KindSecret is a secret of Secrets Manager. Its id is its name.
const KindSecret Kind = "secret"

// anyOwner is a lookup key of every resource that has an owner. No id or tag can equal it.
const anyOwner = "\x00"

func ownedKey(tags Tags) string {
	if tags[OwnerTag] == "" {
		return ""
	}
	return anyOwner
}

// Tagged returns everything in the region that has an OwnerTag and still exists.
func (a *Account) Tagged(ctx context.Context) ([]Resource, error) {
	survey, surveyErr := a.Survey(ctx, Now, anyOwner)
	instances, instancesErr := a.Instances(ctx, Now, anyOwner)
	secrets, secretsErr := a.Secrets(ctx)
	groups, groupsErr := a.ScalingGroups(ctx, Now, anyOwner)
	templates, templatesErr := a.LaunchTemplates(ctx, Now, anyOwner)
	all := slices.Concat(survey.Resources(), each(instances, Instance.Resource), secrets,
		each(groups, func(g ScalingGroup) Resource { return Resource{Kind: "scaling-group", ID: g.Name, Tags: g.Tags} }),
		each(templates, func(t LaunchTemplate) Resource { return Resource{Kind: "launch-template", ID: t.ID, Tags: t.Tags} }))
	return slices.DeleteFunc(all, func(r Resource) bool { return r.Tags[OwnerTag] == "" || r.Phase == Gone }), cmp.Or(surveyErr, instancesErr, secretsErr, groupsErr, templatesErr)
}

// Secrets returns the secrets that have an OwnerTag. The read is not shared.
func (a *Account) Secrets(ctx context.Context) ([]Resource, error) {
	pages := secretsmanager.NewListSecretsPaginator(a.secrets, &secretsmanager.ListSecretsInput{
		Filters: []secrettypes.Filter{{Key: secrettypes.FilterNameStringTypeTagKey, Values: []string{OwnerTag}}},
	})
	return allPages(ctx, pages, func(page *secretsmanager.ListSecretsOutput) []Resource {
		return each(page.SecretList, func(secret secrettypes.SecretListEntry) Resource {
			r := Resource{Kind: KindSecret, ID: present(secret.Name), Tags: Tags{}}
			for _, tag := range secret.Tags {
				r.Tags[present(tag.Key)] = present(tag.Value)
			}
			return r
		})
	})
}

// Addresses returns the Elastic IPs with these public addresses, whoever owns them.
func (a *Account) Addresses(ctx context.Context, age Age, ips ...string) ([]Address, error) {
	return addresses.in(a).group(ctx, age, ips...)
}
