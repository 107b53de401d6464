package awssim

import (
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
)

func init() {
	handle(createProfile)
	handle(getProfile)
	handle(deleteProfile)
	handleRole(addRoleToProfile)
	handleRole(removeRoleFromProfile)
}

// Profile is a simulated instance profile. Its ID is its name.
type Profile struct {
	Resource
	Path, Role string
}

func (r *request) profile(name *string) (*Profile, error) {
	if profile := r.account.Profiles[value(name)]; profile != nil {
		return profile, nil
	}
	return nil, noSuchEntity("instance profile", value(name))
}

func (r *request) renderProfile(p *Profile) *iamtypes.InstanceProfile {
	out := &iamtypes.InstanceProfile{
		InstanceProfileName: new(p.ID), Arn: new(iamARN("instance-profile", p.Path, p.ID)), Path: new(p.Path),
		InstanceProfileId: new(digest(p.ID)[:21]), CreateDate: new(p.Created), Tags: p.iamTags(),
	}
	if role := r.account.Roles[p.Role]; role != nil {
		out.Roles = []iamtypes.Role{*role.render()}
	}
	return out
}

func createProfile(r *request, in *iam.CreateInstanceProfileInput) (*iam.CreateInstanceProfileOutput, error) {
	name := value(in.InstanceProfileName)
	entity, err := r.newEntity("instance profile", name, 128, r.account.Profiles[name] != nil, in.Tags)
	if err != nil {
		return nil, err
	}
	profile := r.account.Profiles.add(&Profile{Resource: entity, Path: cmp.Or(value(in.Path), "/")})
	return &iam.CreateInstanceProfileOutput{InstanceProfile: r.renderProfile(profile)}, nil
}

func getProfile(r *request, in *iam.GetInstanceProfileInput) (*iam.GetInstanceProfileOutput, error) {
	profile, err := r.profile(in.InstanceProfileName)
	if err != nil || !r.sees(profile) {
		return nil, noSuchEntity("instance profile", value(in.InstanceProfileName))
	}
	return &iam.GetInstanceProfileOutput{InstanceProfile: r.renderProfile(profile)}, nil
}

func deleteProfile(r *request, in *iam.DeleteInstanceProfileInput) (*iam.DeleteInstanceProfileOutput, error) {
	profile, err := r.profile(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	if profile.Role != "" {
		return nil, refuse("DeleteConflict", "Cannot delete entity, must remove roles from instance profile first.")
	}
	delete(r.account.Profiles, profile.ID)
	return &iam.DeleteInstanceProfileOutput{}, nil
}

func addRoleToProfile(r *request, role *Role, in *iam.AddRoleToInstanceProfileInput) (*iam.AddRoleToInstanceProfileOutput, error) {
	profile, err := r.profile(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	if profile.Role != "" {
		return nil, refuse("LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1")
	}
	profile.Role = role.ID
	return &iam.AddRoleToInstanceProfileOutput{}, nil
}

func removeRoleFromProfile(r *request, role *Role, in *iam.RemoveRoleFromInstanceProfileInput) (*iam.RemoveRoleFromInstanceProfileOutput, error) {
	profile, err := r.profile(in.InstanceProfileName)
	if err != nil {
		return nil, err
	}
	if profile.Role != role.ID {
		return nil, noSuchEntity("role of the instance profile", role.ID)
	}
	profile.Role = ""
	return &iam.RemoveRoleFromInstanceProfileOutput{}, nil
}
