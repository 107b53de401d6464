package aws

import (
	"context"
	"fmt"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// HasRole reports whether the account has the named IAM role.
func (a *Account) HasRole(ctx context.Context, name string) (bool, error) {
	_, err := a.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	return err == nil, fault.Ignore(Plain(err), fault.NotFound)
}

// CreateRole makes a role with a trust policy, unless it exists.
func (a *Account) CreateRole(ctx context.Context, name, trust string) error {
	_, err := a.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust})
	return fault.Ignore(Plain(err), fault.Exists)
}

// RolePolicy returns one of a role's inline policies, or the empty string if there is none of that name.
func (a *Account) RolePolicy(ctx context.Context, role, name string) (string, error) {
	out, err := a.iam.GetRolePolicy(ctx, &iam.GetRolePolicyInput{RoleName: &role, PolicyName: &name})
	if err != nil {
		return "", fault.Ignore(Plain(err), fault.NotFound)
	}
	document, err := url.PathUnescape(aws.ToString(out.PolicyDocument))
	if err != nil {
		return "", fmt.Errorf("decode policy %s of role %s: %w", name, role, err)
	}
	return document, nil
}

// PutRolePolicy adds or replaces one of a role's inline policies.
func (a *Account) PutRolePolicy(ctx context.Context, role, name, document string) error {
	_, err := a.iam.PutRolePolicy(ctx, &iam.PutRolePolicyInput{RoleName: &role, PolicyName: &name, PolicyDocument: &document})
	return Plain(err)
}

// ProfileRoles returns the names of the roles in an instance profile, and whether the profile exists.
func (a *Account) ProfileRoles(ctx context.Context, name string) ([]string, bool, error) {
	out, err := a.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil || out.InstanceProfile == nil {
		return nil, err == nil, fault.Ignore(Plain(err), fault.NotFound)
	}
	return sorted(each(out.InstanceProfile.Roles, func(role iamtypes.Role) string { return aws.ToString(role.RoleName) })), true, nil
}

// CreateProfile makes an empty instance profile, unless it exists.
func (a *Account) CreateProfile(ctx context.Context, name string) error {
	_, err := a.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &name})
	return fault.Ignore(Plain(err), fault.Exists)
}

// AddRoleToProfile puts a role in an empty instance profile.
func (a *Account) AddRoleToProfile(ctx context.Context, profile, role string) error {
	_, err := a.iam.AddRoleToInstanceProfile(ctx, &iam.AddRoleToInstanceProfileInput{InstanceProfileName: &profile, RoleName: &role})
	return Plain(err)
}
