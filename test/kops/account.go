// Package kops builds, on moto, what kops leaves in an account.
package kops

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/bulkhead/bulkhead/test/moto"
)

// The cluster of testdata/state. Its bucket is in another region than its groups.
const (
	Cluster = "shop.example.com"
	Region  = "us-west-2"
	Bucket  = "shop-state"

	bucketRegion = "eu-central-1"
)

// Account is moto, as someone who works on it by hand sees it.
type Account struct {
	t       testing.TB
	Scaling *autoscaling.Client
	EC2     *ec2.Client
	s3      *s3.Client
}

// Open reaches the cluster's region.
func Open(t testing.TB, server *moto.Server) Account {
	config := server.ByHand()
	config.Region = Region
	return Account{t, autoscaling.NewFromConfig(config), ec2.NewFromConfig(config), s3.NewFromConfig(config, func(o *s3.Options) { o.Region, o.UsePathStyle = bucketRegion, true })}
}

func (a Account) must(_ any, err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// Build makes the bucket from a folder, and the three groups.
func (a Account) Build(state string) {
	a.must(a.s3.CreateBucket(a.t.Context(), &s3.CreateBucketInput{Bucket: new(Bucket), CreateBucketConfiguration: &s3types.CreateBucketConfiguration{LocationConstraint: bucketRegion}}))
	a.Upload(state)
	a.AddGroup("blue", 4, false)
	a.AddGroup("green", 2, true)
	a.AddGroup("master-us-west-2a.masters", 1, true)
}

// Upload copies a folder into the bucket.
func (a Account) Upload(state string) {
	files := os.DirFS(state)
	a.must(nil, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			data, err := fs.ReadFile(files, path)
			a.must(nil, err)
			a.must(a.s3.PutObject(a.t.Context(), &s3.PutObjectInput{Bucket: new(Bucket), Key: &path, Body: bytes.NewReader(data)}))
		}
		return err
	}))
}

// AddGroup makes a scaling group that launches from a template, or else from a launch configuration.
func (a Account) AddGroup(prefix string, size int32, template bool) {
	ctx, name := a.t.Context(), prefix+"."+Cluster
	group := &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, MinSize: &size, MaxSize: &size, DesiredCapacity: &size, AvailabilityZones: []string{Region + "a"},
		Tags: []astypes.Tag{{Key: new("KubernetesCluster"), Value: new(Cluster), PropagateAtLaunch: new(true)}},
	}
	if template {
		a.must(a.EC2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &name, LaunchTemplateData: &ec2types.RequestLaunchTemplateData{
			ImageId: new(moto.Image), InstanceType: "m5.large", UserData: new("bm9kZXVw"),
		}}))
		group.LaunchTemplate = &astypes.LaunchTemplateSpecification{LaunchTemplateName: &name, Version: new("$Latest")}
	} else {
		group.LaunchConfigurationName = new(name + "-20190501")
		a.must(a.Scaling.CreateLaunchConfiguration(ctx, &autoscaling.CreateLaunchConfigurationInput{
			LaunchConfigurationName: group.LaunchConfigurationName, ImageId: new(moto.Image), InstanceType: new("m5.large"),
		}))
	}
	a.must(a.Scaling.CreateAutoScalingGroup(ctx, group))
}

// Contents lists the groups, launch sources and stored files, and counts the running instances.
func (a Account) Contents() (lines []string) {
	ctx := a.t.Context()
	groups, err := a.Scaling.DescribeAutoScalingGroups(ctx, nil)
	a.must(nil, err)
	for _, group := range groups.AutoScalingGroups {
		lines = append(lines, fmt.Sprintf("group %s %d-%d", *group.AutoScalingGroupName, *group.MinSize, *group.MaxSize))
	}
	configurations, err := a.Scaling.DescribeLaunchConfigurations(ctx, nil)
	a.must(nil, err)
	for _, configuration := range configurations.LaunchConfigurations {
		lines = append(lines, "configuration "+*configuration.LaunchConfigurationName)
	}
	templates, err := a.EC2.DescribeLaunchTemplates(ctx, nil)
	a.must(nil, err)
	for _, template := range templates.LaunchTemplates {
		lines = append(lines, "template "+*template.LaunchTemplateName)
	}
	files, err := a.s3.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: new(Bucket)})
	a.must(nil, err)
	for _, file := range files.Contents {
		lines = append(lines, "file "+aws.ToString(file.Key))
	}
	running, err := a.EC2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{{Name: new("instance-state-name"), Values: []string{"running"}}}})
	a.must(nil, err)
	count := 0
	for _, reservation := range running.Reservations {
		count += len(reservation.Instances)
	}
	slices.Sort(lines)
	return append(lines, fmt.Sprint("instances ", count))
}
