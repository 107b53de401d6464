package setup

import "encoding/json"

// Template returns the same roles and profiles as a CloudFormation template, in JSON. It needs no credentials.
func Template() []byte {
	type object = map[string]any
	resources := object{}
	for _, r := range roles {
		resources[r.label+"Role"] = object{"Type": "AWS::IAM::Role", "Properties": object{
			"RoleName":                 r.name,
			"AssumeRolePolicyDocument": trustEC2,
			"Policies":                 []object{{"PolicyName": policyName, "PolicyDocument": r.policy}},
		}}
		resources[r.label+"Profile"] = object{"Type": "AWS::IAM::InstanceProfile", "Properties": object{
			"InstanceProfileName": r.name,
			"Roles":               []object{{"Ref": r.label + "Role"}},
		}}
	}
	text, _ := json.MarshalIndent(object{ // cannot fail for strings
		"AWSTemplateFormatVersion": "2010-09-09",
		"Description":              "IAM roles and instance profiles for Bulkhead's clusters",
		"Resources":                resources,
	}, "", "  ")
	return append(text, '\n')
}
