package awssim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

func init() {
	handle(createLaunchTemplate)
	handle(createTemplateVersion)
	handle(modifyLaunchTemplate)
	handle(deleteTemplateVersions)
	handle(deleteLaunchTemplate)
	handle(describeLaunchTemplates)
	handle(describeLaunchTemplateVersions)
}

type launchTemplate struct {
	Resource
	Name            string
	Default, Latest int64
	Versions        []*templateVersion
}

type templateVersion struct {
	Resource
	Number             int64
	Description, Token string
	Data               ec2types.RequestLaunchTemplateData
}

var launchTemplates = kind[*launchTemplate]{noun: "launch template", notFound: "InvalidLaunchTemplateId.NotFound"}

// detached copies a part of an input, which the state must not point into.
func detached[T any](given T) (own T) {
	encoded, _ := json.Marshal(given) // the SDK's types are plain data
	_ = json.Unmarshal(encoded, &own)
	return own
}

func (r *request) template(id, name *string) (*launchTemplate, error) {
	if name == nil {
		return launchTemplates.get(r.LaunchTemplates, id)
	}
	if found, ok := r.LaunchTemplates.first(func(t *launchTemplate) bool { return t.Name == *name }); ok {
		return found, nil
	}
	return nil, templateNameMissing()
}

func templateNameMissing() error {
	return refuse("InvalidLaunchTemplateName.NotFoundException", "At least one of the launch templates specified in the request does not exist.")
}

func (t *launchTemplate) version(name string) *templateVersion {
	number, _ := strconv.ParseInt(name, 10, 64)
	number = cmp.Or(map[string]int64{"$Latest": t.Latest, "$Default": t.Default, "": t.Default}[name], number)
	if i := slices.IndexFunc(t.Versions, func(v *templateVersion) bool { return v.Number == number }); i >= 0 {
		return t.Versions[i]
	}
	return nil
}

func (r *request) addVersion(t *launchTemplate, description, token string, data ec2types.RequestLaunchTemplateData) *templateVersion {
	t.Latest++
	t.Default = cmp.Or(t.Default, t.Latest)
	version := &templateVersion{Resource: r.newResource(fmt.Sprint(t.ID, "/", t.Latest), nil), Number: t.Latest, Description: description, Token: token, Data: detached(data)}
	t.Versions = append(t.Versions, version)
	return version
}

func checkTemplateData(data *ec2types.RequestLaunchTemplateData) error {
	if userData, err := base64.StdEncoding.DecodeString(value(value(data).UserData)); err != nil || len(userData) > maxUserData {
		return refuse("InvalidUserData.Malformed", "User data is limited to %d bytes, in BASE64.", maxUserData)
	}
	return nil
}

func (t *launchTemplate) render() ec2types.LaunchTemplate {
	return ec2types.LaunchTemplate{
		LaunchTemplateId: new(t.ID), LaunchTemplateName: text(t.Name), DefaultVersionNumber: new(t.Default), LatestVersionNumber: new(t.Latest), Tags: t.ec2Tags(),
	}
}

func (v *templateVersion) render() ec2types.LaunchTemplateVersion {
	id, _, _ := strings.Cut(v.ID, "/")
	return ec2types.LaunchTemplateVersion{
		LaunchTemplateId: &id, VersionNumber: new(v.Number), VersionDescription: text(v.Description),
		LaunchTemplateData: &ec2types.ResponseLaunchTemplateData{ImageId: text(value(v.Data.ImageId)), InstanceType: v.Data.InstanceType},
	}
}

func createLaunchTemplate(r *request, in *ec2.CreateLaunchTemplateInput) (*ec2.CreateLaunchTemplateOutput, error) {
	tags, err := tagsAtCreation(in.TagSpecifications, ec2types.ResourceTypeLaunchTemplate)
	if err = cmp.Or(err, checkTemplateData(in.LaunchTemplateData)); err != nil {
		return nil, err
	}
	if _, err := r.template(nil, in.LaunchTemplateName); err == nil {
		return nil, refuse("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	}
	made := r.LaunchTemplates.add(&launchTemplate{Resource: r.newResource(r.newID("lt"), tags), Name: value(in.LaunchTemplateName)})
	r.addVersion(made, value(in.VersionDescription), "", value(in.LaunchTemplateData))
	return &ec2.CreateLaunchTemplateOutput{LaunchTemplate: new(made.render())}, nil
}

func createTemplateVersion(r *request, in *ec2.CreateLaunchTemplateVersionInput) (*ec2.CreateLaunchTemplateVersionOutput, error) {
	t, err := r.template(in.LaunchTemplateId, in.LaunchTemplateName)
	if err = cmp.Or(err, checkTemplateData(in.LaunchTemplateData)); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(t.Versions, func(v *templateVersion) bool { return v.Token != "" && v.Token == value(in.ClientToken) }); i >= 0 {
		return &ec2.CreateLaunchTemplateVersionOutput{LaunchTemplateVersion: new(t.Versions[i].render())}, nil
	}
	if in.SourceVersion != nil {
		return nil, invalidValue("The sandbox makes no version from another")
	}
	made := r.addVersion(t, value(in.VersionDescription), value(in.ClientToken), value(in.LaunchTemplateData))
	return &ec2.CreateLaunchTemplateVersionOutput{LaunchTemplateVersion: new(made.render())}, nil
}

func modifyLaunchTemplate(r *request, in *ec2.ModifyLaunchTemplateInput) (*ec2.ModifyLaunchTemplateOutput, error) {
	t, err := r.template(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	version := t.version(value(in.DefaultVersion))
	if version == nil {
		return nil, refuse("InvalidLaunchTemplateId.VersionNotFound", "Could not find the specified version")
	}
	t.Default = version.Number
	return &ec2.ModifyLaunchTemplateOutput{}, nil
}

func deleteTemplateVersions(r *request, in *ec2.DeleteLaunchTemplateVersionsInput) (*ec2.DeleteLaunchTemplateVersionsOutput, error) {
	t, err := r.template(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	if slices.Contains(in.Versions, fmt.Sprint(t.Default)) {
		return nil, invalidValue("The default version cannot be deleted. Either specify another version as default, or delete the launch template")
	}
	t.Versions = slices.DeleteFunc(t.Versions, func(v *templateVersion) bool { return slices.Contains(in.Versions, fmt.Sprint(v.Number)) })
	return &ec2.DeleteLaunchTemplateVersionsOutput{}, nil
}

func deleteLaunchTemplate(r *request, in *ec2.DeleteLaunchTemplateInput) (*ec2.DeleteLaunchTemplateOutput, error) {
	t, err := r.template(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	delete(r.LaunchTemplates, t.ID)
	return &ec2.DeleteLaunchTemplateOutput{}, nil
}

const mostTemplatesListed = 200

func (r *request) listLaunchTemplates(among table[*launchTemplate], q query) ([]*launchTemplate, *string, error) {
	if value(q.limit) > mostTemplatesListed {
		return nil, nil, invalidValue("Maximum results allowed are between 1 and %d", mostTemplatesListed)
	}
	return launchTemplates.list(r, among, q)
}

func describeLaunchTemplates(r *request, in *ec2.DescribeLaunchTemplatesInput) (*ec2.DescribeLaunchTemplatesOutput, error) {
	names := in.LaunchTemplateNames
	among := r.LaunchTemplates.subset(func(t *launchTemplate) bool { return len(names) == 0 || (slices.Contains(names, t.Name) && r.sees(t)) })
	if len(among) < len(names) {
		return nil, templateNameMissing()
	}
	found, next, err := r.listLaunchTemplates(among, query{in.LaunchTemplateIds, in.Filters, in.MaxResults, in.NextToken})
	return &ec2.DescribeLaunchTemplatesOutput{NextToken: next, LaunchTemplates: each(found, (*launchTemplate).render)}, err
}

func describeLaunchTemplateVersions(r *request, in *ec2.DescribeLaunchTemplateVersionsInput) (*ec2.DescribeLaunchTemplateVersionsOutput, error) {
	if in.LaunchTemplateId == nil && slices.Equal(in.Versions, []string{"$Latest"}) {
		found, next, err := r.listLaunchTemplates(r.LaunchTemplates, query{nil, in.Filters, in.MaxResults, in.NextToken})
		return &ec2.DescribeLaunchTemplateVersionsOutput{NextToken: next, LaunchTemplateVersions: each(found, func(t *launchTemplate) ec2types.LaunchTemplateVersion {
			return t.Versions[len(t.Versions)-1].render()
		})}, err
	}
	t, err := r.template(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	found, next, err := pageUpTo(r, slices.Clone(t.Versions), mostTemplatesListed, in.MaxResults, in.NextToken)
	return &ec2.DescribeLaunchTemplateVersionsOutput{NextToken: next, LaunchTemplateVersions: each(found, (*templateVersion).render)}, err
}

// launchInput is the call that launches a version in a subnet.
func (v *templateVersion) launchInput(subnet string) *ec2.RunInstancesInput {
	// The two sets of types have the same field names.
	var in ec2.RunInstancesInput
	encoded, _ := json.Marshal(v.Data)
	_ = json.Unmarshal(encoded, &in)
	in.MinCount, in.MaxCount = new(int32(1)), new(int32(1))
	if len(in.NetworkInterfaces) > 0 {
		in.NetworkInterfaces[0].SubnetId = &subnet
	} else {
		in.SubnetId = &subnet
	}
	return &in
}
