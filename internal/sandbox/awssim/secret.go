package awssim

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	smtypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
)

func init() {
	handle(createSecret)
	handle(getSecretValue)
	handle(listSecrets)
	handle(deleteSecret)
}

// Secret is a simulated secret with one version. Its ID is its name.
type Secret struct {
	Resource
	ARN, Version string
	Value        []byte
	IsText       bool
	// Deleted is set by a deletion that leaves a recovery window. The name stays taken.
	Deleted time.Time `json:",omitzero"`
}

const maxSecretSize = 64 << 10

var secretName = regexp.MustCompile(`^[a-zA-Z0-9/_+=.@-]{1,512}$`)

func secretNotFound() error {
	return refuse("ResourceNotFoundException", "Secrets Manager can't find the specified secret.")
}

func secretMarkedForDeletion() error {
	return refuse("InvalidRequestException", "You can't perform this operation on the secret because it was marked for deletion.")
}

func (r *request) secret(id *string) (*Secret, bool) {
	return r.Secrets.first(func(s *Secret) bool { return s.ID == value(id) || s.ARN == value(id) })
}

func createSecret(r *request, in *secretsmanager.CreateSecretInput) (*secretsmanager.CreateSecretOutput, error) {
	name, token := value(in.Name), value(in.ClientRequestToken)
	content := slices.Concat(in.SecretBinary, []byte(value(in.SecretString)))
	tags, err := withTags(nil, in.Tags, "InvalidParameterException", func(t smtypes.Tag) (_, _ *string) { return t.Key, t.Value })
	secret := r.Secrets[name]
	switch {
	case err != nil:
		return nil, err
	case !secretName.MatchString(name) || len(content) > maxSecretSize || len(token) < 32 || len(token) > 64:
		return nil, refuse("ValidationException", "A secret needs a plain name, a value of at most %d bytes and a request token of 32 to 64 characters", maxSecretSize)
	case secret == nil:
		secret = r.Secrets.add(&Secret{
			Resource: r.newResource(name, tags), ARN: r.arn("secretsmanager", "secret:"+name+"-"+r.unique(6)), Version: token, Value: content, IsText: in.SecretString != nil,
		})
	case !secret.Deleted.IsZero():
		return nil, secretMarkedForDeletion()
	case secret.Version != token || !bytes.Equal(secret.Value, content):
		return nil, refuse("ResourceExistsException", "The operation failed because the secret %s already exists.", name)
	}
	return &secretsmanager.CreateSecretOutput{ARN: new(secret.ARN), Name: &name, VersionId: &token}, nil
}

func getSecretValue(r *request, in *secretsmanager.GetSecretValueInput) (*secretsmanager.GetSecretValueOutput, error) {
	secret, found := r.secret(in.SecretId)
	switch {
	case !found || !r.sees(secret):
		return nil, secretNotFound()
	case !secret.Deleted.IsZero():
		return nil, secretMarkedForDeletion()
	}
	out := &secretsmanager.GetSecretValueOutput{ARN: new(secret.ARN), Name: new(secret.ID), VersionId: new(secret.Version)}
	if secret.IsText {
		out.SecretString = new(string(secret.Value))
	} else {
		out.SecretBinary = bytes.Clone(secret.Value)
	}
	return out, nil
}

// secretFilters gives a secret's values for each filter. Secrets Manager matches them by prefix.
var secretFilters = map[smtypes.FilterNameStringType]func(*Secret) []string{
	smtypes.FilterNameStringTypeName:     func(s *Secret) []string { return []string{s.ID} },
	smtypes.FilterNameStringTypeTagKey:   func(s *Secret) []string { return slices.Collect(maps.Keys(s.Tags)) },
	smtypes.FilterNameStringTypeTagValue: func(s *Secret) []string { return slices.Collect(maps.Values(s.Tags)) },
}

func listSecrets(r *request, in *secretsmanager.ListSecretsInput) (*secretsmanager.ListSecretsOutput, error) {
	matching := r.Secrets.where(func(s *Secret) bool { return s.Deleted.IsZero() || value(in.IncludePlannedDeletion) })
	for _, filter := range in.Filters {
		valuesOf := secretFilters[filter.Key]
		if valuesOf == nil {
			return nil, refuse("ValidationException", "The filter '%s' is invalid, or the sandbox does not simulate it", filter.Key)
		}
		matching = slices.DeleteFunc(matching, func(s *Secret) bool {
			return !slices.ContainsFunc(valuesOf(s), func(v string) bool {
				return slices.ContainsFunc(filter.Values, func(prefix string) bool { return strings.HasPrefix(v, prefix) })
			})
		})
	}
	found, next, err := pageUpTo(r, matching, 100, in.MaxResults, in.NextToken)
	return &secretsmanager.ListSecretsOutput{NextToken: next, SecretList: each(found, func(s *Secret) smtypes.SecretListEntry {
		return smtypes.SecretListEntry{
			ARN: new(s.ARN), Name: new(s.ID), CreatedDate: new(s.Created),
			Tags: renderTags(s.Tags, func(k, v *string) smtypes.Tag { return smtypes.Tag{Key: k, Value: v} }),
		}
	})}, err
}

func deleteSecret(r *request, in *secretsmanager.DeleteSecretInput) (*secretsmanager.DeleteSecretOutput, error) {
	secret, found := r.secret(in.SecretId)
	force := value(in.ForceDeleteWithoutRecovery)
	switch {
	case !found && !force: // Only a forced delete of a missing secret succeeds.
		return nil, secretNotFound()
	case found && force:
		delete(r.Secrets, secret.ID)
	case found:
		secret.Deleted = r.now
	}
	return &secretsmanager.DeleteSecretOutput{Name: new(value(in.SecretId)), DeletionDate: new(r.now)}, nil
}
