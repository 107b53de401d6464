package awssim

import (
	"cmp"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"
)

func init() {
	handle(createPolicy)
	handle(getPolicy)
	handle(getPolicyVersion)
	handle(deletePolicy)
}

// Policy is a simulated managed policy with one version. Its ID is its name.
type Policy struct {
	Resource
	ARN, Document string
}

const policyVersion = "v1"

func (r *request) policy(arn *string) (*Policy, error) {
	if policy := r.account.Policies[path.Base(value(arn))]; policy != nil && policy.ARN == *arn {
		return policy, nil
	}
	return nil, noSuchEntity("policy", value(arn))
}

func (p *Policy) render() *iamtypes.Policy {
	return &iamtypes.Policy{PolicyName: new(p.ID), Arn: new(p.ARN), DefaultVersionId: new(policyVersion), IsAttachable: true, Tags: p.iamTags()}
}

func createPolicy(r *request, in *iam.CreatePolicyInput) (*iam.CreatePolicyOutput, error) {
	name := value(in.PolicyName)
	entity, err := r.newEntity("policy", name, 128, r.account.Policies[name] != nil, in.Tags)
	if err := cmp.Or(err, checkDocument(in.PolicyDocument, 6144)); err != nil {
		return nil, err
	}
	policy := r.account.Policies.add(&Policy{Resource: entity, ARN: iamARN("policy", cmp.Or(value(in.Path), "/"), name), Document: *in.PolicyDocument})
	return &iam.CreatePolicyOutput{Policy: policy.render()}, nil
}

func getPolicy(r *request, in *iam.GetPolicyInput) (*iam.GetPolicyOutput, error) {
	policy, err := r.policy(in.PolicyArn)
	if err != nil {
		return nil, err
	}
	return &iam.GetPolicyOutput{Policy: policy.render()}, nil
}

func getPolicyVersion(r *request, in *iam.GetPolicyVersionInput) (*iam.GetPolicyVersionOutput, error) {
	policy, err := r.policy(in.PolicyArn)
	if err != nil {
		return nil, err
	}
	if value(in.VersionId) != policyVersion {
		return nil, noSuchEntity("policy version", value(in.VersionId))
	}
	return &iam.GetPolicyVersionOutput{PolicyVersion: &iamtypes.PolicyVersion{
		VersionId: new(policyVersion), IsDefaultVersion: true, Document: encodeDocument(policy.Document),
	}}, nil
}

func deletePolicy(r *request, in *iam.DeletePolicyInput) (*iam.DeletePolicyOutput, error) {
	policy, err := r.policy(in.PolicyArn)
	if err != nil {
		return nil, err
	}
	if r.account.Roles.has(func(role *Role) bool { return slices.Contains(role.Attached, policy.ARN) }) {
		return nil, refuse("DeleteConflict", "Cannot delete a policy attached to entities.")
	}
	delete(r.account.Policies, policy.ID)
	return &iam.DeletePolicyOutput{}, nil
}
