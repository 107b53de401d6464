package nodes_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// instances lists every instance that was ever launched. Like all checks here, it asks moto and not Bulkhead.
func (r *rig) instances() []ec2types.Instance {
	reply, err := ec2.NewFromConfig(r.cloud.ByHand()).DescribeInstances(r.Context(), &ec2.DescribeInstancesInput{})
	r.must(err)
	var all []ec2types.Instance
	for _, reservation := range reply.Reservations {
		all = append(all, reservation.Instances...)
	}
	return all
}

func (r *rig) countInstances() (launched, running int) {
	r.Helper()
	all := r.instances()
	return len(all), len(slices.DeleteFunc(all, func(i ec2types.Instance) bool { return i.State.Name == ec2types.InstanceStateNameTerminated }))
}

func (r *rig) wantInstances(launched, running int) {
	r.Helper()
	if gotLaunched, gotRunning := r.countInstances(); gotLaunched != launched || gotRunning != running {
		r.Errorf("%d instances were launched and %d run, want %d and %d", gotLaunched, gotRunning, launched, running)
	}
}

// allUserData is what anyone who may describe the instances can read.
func (r *rig) allUserData() string {
	all := r.instances()
	var text []byte
	for _, instance := range all {
		reply, err := ec2.NewFromConfig(r.cloud.ByHand()).DescribeInstanceAttribute(r.Context(), &ec2.DescribeInstanceAttributeInput{InstanceId: instance.InstanceId, Attribute: "userData"})
		r.must(err)
		data, err := base64.StdEncoding.DecodeString(aws.ToString(reply.UserData.Value))
		r.must(err)
		if packed, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(packed)
			r.must(err)
		}
		text = append(text, data...)
	}
	return string(text)
}

func (r *rig) countSecrets() int {
	reply, err := secretsmanager.NewFromConfig(r.cloud.ByHand()).ListSecrets(r.Context(), &secretsmanager.ListSecretsInput{})
	r.must(err)
	return len(reply.SecretList)
}

func (r *rig) deleteCluster() {
	r.stage("delete", func() { r.bulkhead("delete", "cluster", "real", "--yes") })
	if left := r.cloud.Leftovers(r); len(left) > 0 {
		r.Errorf("left behind: %v", left)
	}
}
