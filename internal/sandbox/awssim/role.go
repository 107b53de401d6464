package awssim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
)

func init() {
	handle(createRole)
	handleRole(getRole)
	handleRole(deleteRole)
	handleRole(updateTrust)
	handleRole(putBoundary)
	handleRole(putRolePolicy)
	handleRole(getRolePolicy)
	handleRole(listRolePolicies)
	handleRole(deleteRolePolicy)
	handleRole(attachRolePolicy)
	handleRole(detachRolePolicy)
	handleRole(listAttachedRolePolicies)
}

// handleRole registers an operation on the role that its input names.
func handleRole[In, Out any](operation func(*request, *Role, *In) (*Out, error)) {
	handle(func(r *request, in *In) (*Out, error) {
		name := textField(in, "RoleName")
		if r.account.Roles[name] == nil {
			return nil, noSuchEntity("role", name)
		}
		return operation(r, r.account.Roles[name], in)
	})
}

// Role is a simulated IAM role. Its ID is its name. No policy is ever enforced.
type Role struct {
	Resource
	Path, Trust, Boundary string
	// Inline holds policy documents by name, and Attached the ARNs of managed policies.
	Inline   map[string]string
	Attached []string
}

var entityName = regexp.MustCompile(`^[\w+=,.@-]+$`)

func iamARN(kind, path, name string) string {
	return "arn:aws:iam::" + AccountID + ":" + kind + path + name
}

func noSuchEntity(noun, name string) error {
	return refuse("NoSuchEntity", "The %s with name %s cannot be found.", noun, name)
}

// newEntity checks the name and tags of a new role, policy or profile.
func (r *request) newEntity(noun, name string, maxName int, taken bool, given []iamtypes.Tag) (Resource, error) {
	tags, err := withTags(nil, given, "InvalidInput", func(t iamtypes.Tag) (_, _ *string) { return t.Key, t.Value })
	switch {
	case err != nil:
		return Resource{}, err
	case !entityName.MatchString(name) || len(name) > maxName:
		return Resource{}, validationError("The name of a %s has at most %d letters, digits and characters of _+=,.@-", noun, maxName)
	case taken:
		return Resource{}, refuse("EntityAlreadyExists", "A %s with name %s already exists.", noun, name)
	}
	entity := r.newResource(name, tags)
	entity.Region = ""
	return entity, nil
}

func (r *Resource) iamTags() []iamtypes.Tag {
	return renderTags(r.Tags, func(k, v *string) iamtypes.Tag { return iamtypes.Tag{Key: k, Value: v} })
}

// checkDocument applies IAM's size limits, which do not count white space.
func checkDocument(document *string, limit int) error {
	var parsed struct{ Statement json.RawMessage }
	if json.Unmarshal([]byte(value(document)), &parsed) != nil || parsed.Statement == nil {
		return refuse("MalformedPolicyDocument", "Syntax errors in policy.")
	}
	if len(strings.Join(strings.Fields(*document), "")) > limit {
		return refuse("LimitExceeded", "Cannot exceed quota for PolicySize: %d", limit)
	}
	return nil
}

// encodeDocument percent-encodes a policy, as IAM does in every reply.
func encodeDocument(document string) *string {
	return new(strings.ReplaceAll(url.QueryEscape(document), "+", "%20"))
}

func (role *Role) render() *iamtypes.Role {
	return &iamtypes.Role{
		RoleName: new(role.ID), Arn: new(iamARN("role", role.Path, role.ID)), Path: new(role.Path), RoleId: new(digest(role.ID)[:21]),
		CreateDate: new(role.Created), AssumeRolePolicyDocument: encodeDocument(role.Trust), Tags: role.iamTags(),
		PermissionsBoundary: &iamtypes.AttachedPermissionsBoundary{PermissionsBoundaryArn: text(role.Boundary)},
	}
}

func createRole(r *request, in *iam.CreateRoleInput) (*iam.CreateRoleOutput, error) {
	name := value(in.RoleName)
	entity, err := r.newEntity("role", name, 64, r.account.Roles[name] != nil, in.Tags)
	if err := cmp.Or(err, checkDocument(in.AssumeRolePolicyDocument, 2048)); err != nil {
		return nil, err
	}
	role := r.account.Roles.add(&Role{Resource: entity, Path: cmp.Or(value(in.Path), "/"), Trust: *in.AssumeRolePolicyDocument, Boundary: value(in.PermissionsBoundary)})
	return &iam.CreateRoleOutput{Role: role.render()}, nil
}

func getRole(r *request, role *Role, _ *iam.GetRoleInput) (*iam.GetRoleOutput, error) {
	if !r.sees(role) {
		return nil, noSuchEntity("role", role.ID)
	}
	return &iam.GetRoleOutput{Role: role.render()}, nil
}

func deleteRole(r *request, role *Role, _ *iam.DeleteRoleInput) (*iam.DeleteRoleOutput, error) {
	if len(role.Inline)+len(role.Attached) > 0 || r.account.Profiles.has(func(p *Profile) bool { return p.Role == role.ID }) {
		return nil, refuse("DeleteConflict", "Cannot delete entity, must remove its policies and remove it from instance profiles first.")
	}
	delete(r.account.Roles, role.ID)
	return &iam.DeleteRoleOutput{}, nil
}

func updateTrust(_ *request, role *Role, in *iam.UpdateAssumeRolePolicyInput) (*iam.UpdateAssumeRolePolicyOutput, error) {
	if err := checkDocument(in.PolicyDocument, 2048); err != nil {
		return nil, err
	}
	role.Trust = *in.PolicyDocument
	return &iam.UpdateAssumeRolePolicyOutput{}, nil
}

func putBoundary(_ *request, role *Role, in *iam.PutRolePermissionsBoundaryInput) (*iam.PutRolePermissionsBoundaryOutput, error) {
	role.Boundary = value(in.PermissionsBoundary)
	return &iam.PutRolePermissionsBoundaryOutput{}, nil
}

func putRolePolicy(_ *request, role *Role, in *iam.PutRolePolicyInput) (*iam.PutRolePolicyOutput, error) {
	if err := checkDocument(in.PolicyDocument, 10240); err != nil {
		return nil, err
	}
	put(&role.Inline, value(in.PolicyName), *in.PolicyDocument)
	return &iam.PutRolePolicyOutput{}, nil
}

func getRolePolicy(_ *request, role *Role, in *iam.GetRolePolicyInput) (*iam.GetRolePolicyOutput, error) {
	name := value(in.PolicyName)
	if role.Inline[name] == "" {
		return nil, noSuchEntity("role policy", name)
	}
	return &iam.GetRolePolicyOutput{RoleName: new(role.ID), PolicyName: &name, PolicyDocument: encodeDocument(role.Inline[name])}, nil
}

func listRolePolicies(_ *request, role *Role, _ *iam.ListRolePoliciesInput) (*iam.ListRolePoliciesOutput, error) {
	return &iam.ListRolePoliciesOutput{PolicyNames: slices.Sorted(maps.Keys(role.Inline))}, nil
}

func deleteRolePolicy(_ *request, role *Role, in *iam.DeleteRolePolicyInput) (*iam.DeleteRolePolicyOutput, error) {
	if role.Inline[value(in.PolicyName)] == "" {
		return nil, noSuchEntity("role policy", value(in.PolicyName))
	}
	delete(role.Inline, *in.PolicyName)
	return &iam.DeleteRolePolicyOutput{}, nil
}

func attachRolePolicy(r *request, role *Role, in *iam.AttachRolePolicyInput) (*iam.AttachRolePolicyOutput, error) {
	if !strings.HasPrefix(value(in.PolicyArn), "arn:aws:iam::aws:policy/") {
		if _, err := r.policy(in.PolicyArn); err != nil {
			return nil, err
		}
	}
	role.Attached = union(role.Attached, *in.PolicyArn)
	return &iam.AttachRolePolicyOutput{}, nil
}

func detachRolePolicy(_ *request, role *Role, in *iam.DetachRolePolicyInput) (*iam.DetachRolePolicyOutput, error) {
	if !slices.Contains(role.Attached, value(in.PolicyArn)) {
		return nil, noSuchEntity("attached policy", value(in.PolicyArn))
	}
	role.Attached = without(role.Attached, *in.PolicyArn)
	return &iam.DetachRolePolicyOutput{}, nil
}

func listAttachedRolePolicies(_ *request, role *Role, _ *iam.ListAttachedRolePoliciesInput) (*iam.ListAttachedRolePoliciesOutput, error) {
	return &iam.ListAttachedRolePoliciesOutput{AttachedPolicies: each(role.Attached, func(arn string) iamtypes.AttachedPolicy {
		return iamtypes.AttachedPolicy{PolicyArn: &arn, PolicyName: new(path.Base(arn))}
	})}, nil
}
