package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// ownPath is the IAM path of what clusters own, by which a policy can confine Bulkhead to those.
const ownPath = "/bulkhead/"

// StoredRole is an IAM role.
type StoredRole struct {
	Tags Tags
	// Boundary and Attached are the ARNs of managed policies, and Inline the names of inline ones.
	Boundary         string
	Attached, Inline []string
}

// Profile is an instance profile.
type Profile struct {
	Tags  Tags
	Roles []string
}

// Role returns the named role, or nil.
func (a *Account) Role(ctx context.Context, name string) (*StoredRole, error) {
	out, err := a.iam.GetRole(ctx, &iam.GetRoleInput{RoleName: &name})
	if err != nil || out.Role == nil {
		return nil, fault.Ignore(Plain(err), fault.NotFound)
	}
	role := &StoredRole{Tags: tagsFromIAM(out.Role.Tags), Boundary: aws.ToString(present(out.Role.PermissionsBoundary).PermissionsBoundaryArn)}
	role.Inline, err = allPages(ctx, iam.NewListRolePoliciesPaginator(a.iam, &iam.ListRolePoliciesInput{RoleName: &name}),
		func(page *iam.ListRolePoliciesOutput) []string { return page.PolicyNames })
	if err != nil {
		return nil, fault.Ignore(err, fault.NotFound)
	}
	role.Attached, err = allPages(ctx, iam.NewListAttachedRolePoliciesPaginator(a.iam, &iam.ListAttachedRolePoliciesInput{RoleName: &name}),
		func(page *iam.ListAttachedRolePoliciesOutput) []string {
			return each(page.AttachedPolicies, func(p iamtypes.AttachedPolicy) string { return aws.ToString(p.PolicyArn) })
		})
	if err != nil {
		return nil, fault.Ignore(err, fault.NotFound)
	}
	return role, nil
}

// Profile returns the named instance profile, or nil.
func (a *Account) Profile(ctx context.Context, name string) (*Profile, error) {
	out, err := a.iam.GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil || out.InstanceProfile == nil {
		return nil, fault.Ignore(Plain(err), fault.NotFound)
	}
	roles := each(out.InstanceProfile.Roles, func(role iamtypes.Role) string { return aws.ToString(role.RoleName) })
	return &Profile{Tags: tagsFromIAM(out.InstanceProfile.Tags), Roles: sorted(roles)}, nil
}

// CreateOwnRole makes a role for a cluster. It fails if the name is taken.
func (a *Account) CreateOwnRole(ctx context.Context, name, trust, boundary string, tags Tags) error {
	_, err := a.iam.CreateRole(ctx, &iam.CreateRoleInput{
		RoleName: &name, Path: new(ownPath), AssumeRolePolicyDocument: &trust, PermissionsBoundary: optional(boundary), Tags: tags.toIAM(),
	})
	return Plain(err)
}

// CreateOwnProfile makes an empty instance profile for a cluster. It fails if the name is taken.
func (a *Account) CreateOwnProfile(ctx context.Context, name string, tags Tags) error {
	_, err := a.iam.CreateInstanceProfile(ctx, &iam.CreateInstanceProfileInput{InstanceProfileName: &name, Path: new(ownPath), Tags: tags.toIAM()})
	return Plain(err)
}

// SetRoleBoundary sets a role's permissions boundary.
func (a *Account) SetRoleBoundary(ctx context.Context, role, arn string) error {
	_, err := a.iam.PutRolePermissionsBoundary(ctx, &iam.PutRolePermissionsBoundaryInput{RoleName: &role, PermissionsBoundary: &arn})
	return Plain(err)
}

// AttachRolePolicy attaches a managed policy.
func (a *Account) AttachRolePolicy(ctx context.Context, role, arn string) error {
	_, err := a.iam.AttachRolePolicy(ctx, &iam.AttachRolePolicyInput{RoleName: &role, PolicyArn: &arn})
	return Plain(err)
}

// DetachRolePolicy detaches a managed policy, if it is attached.
func (a *Account) DetachRolePolicy(ctx context.Context, role, arn string) error {
	_, err := a.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &role, PolicyArn: &arn})
	return fault.Ignore(Plain(err), fault.NotFound)
}

// DeleteRolePolicy deletes an inline policy, if it exists.
func (a *Account) DeleteRolePolicy(ctx context.Context, role, name string) error {
	_, err := a.iam.DeleteRolePolicy(ctx, &iam.DeleteRolePolicyInput{RoleName: &role, PolicyName: &name})
	return fault.Ignore(Plain(err), fault.NotFound)
}

// DeleteRole deletes a role with its policies, if it exists.
func (a *Account) DeleteRole(ctx context.Context, name string, role StoredRole) error {
	for _, policy := range role.Inline {
		if err := a.DeleteRolePolicy(ctx, name, policy); err != nil {
			return err
		}
	}
	for _, arn := range role.Attached {
		if err := a.DetachRolePolicy(ctx, name, arn); err != nil {
			return err
		}
	}
	_, err := a.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})
	return fault.Ignore(Plain(err), fault.NotFound)
}

// DeleteProfile empties and deletes an instance profile, if it exists.
func (a *Account) DeleteProfile(ctx context.Context, name string, profile Profile) error {
	for _, role := range profile.Roles {
		_, err := a.iam.RemoveRoleFromInstanceProfile(ctx, &iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: &name, RoleName: &role})
		if err := fault.Ignore(Plain(err), fault.NotFound); err != nil {
			return err
		}
	}
	_, err := a.iam.DeleteInstanceProfile(ctx, &iam.DeleteInstanceProfileInput{InstanceProfileName: &name})
	return fault.Ignore(Plain(err), fault.NotFound)
}

func tagsFromIAM(in []iamtypes.Tag) Tags {
	tags := make(Tags, len(in))
	for _, tag := range in {
		tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
	}
	return tags
}

func (t Tags) toIAM() []iamtypes.Tag {
	return each(t.Keys(), func(key string) iamtypes.Tag { return iamtypes.Tag{Key: &key, Value: new(t[key])} })
}
