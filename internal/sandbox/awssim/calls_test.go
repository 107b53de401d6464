package awssim_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

func TestRetriedLostReplyDuplicatesOnlyWhatHasNoToken(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.DropReplyOnce("CreateVpc")
		r.DropReplyOnce("RunInstances")
		r.launch(r.subnet(r.vpc()), nil)
		want(t, "VPCs", len(r.VPCs()), 2)
		want(t, "instances", len(r.Instances()), 1)
		want(t, "counts", r.Counts(), awssim.Counts{Writes: 5, Failed: 2})
	})
}

func TestTokenWithOtherArgumentsIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		input := r.launchInput(r.subnet(r.vpc()), nil)
		input.ClientToken = new("once")
		ok(r.api.RunInstances(r.ctx, input))
		input.InstanceType = "t3.small"
		want(t, "second launch", code(r.api.RunInstances(r.ctx, input)), "IdempotentParameterMismatch")
	})
}

func TestInjectedFailuresAreRetriedAsAWSsWouldBe(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.FailOnce("DescribeVpcs", "InternalError")
		want(t, "after one server error", code(r.api.DescribeVpcs(r.ctx, nil)), "success")
		heal := r.FailAlways("ec2:DescribeVpcs", "UnauthorizedOperation")
		want(t, "while denied", code(r.api.DescribeVpcs(r.ctx, nil)), "UnauthorizedOperation")
		want(t, "by hand", code(r.EC2(region).DescribeVpcs(r.ctx, nil)), "success")
		heal()
		want(t, "healed", code(r.api.DescribeVpcs(r.ctx, nil)), "success")
		want(t, "counts", r.Counts(), awssim.Counts{Reads: 4, Failed: 2})
	})
}

func TestEditedReplyLeavesTheStateAlone(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.After(func(_ context.Context, _ awssim.Call, reply any) error {
			*reply.(*ec2.CreateVpcOutput).Vpc.VpcId = "edited"
			return nil
		})
		want(t, "reply", *r.vpc(), "edited")
		want(t, "state", strings.HasPrefix(r.VPCs()[0].ID, "vpc-"), true)
	})
}

func TestEmptyBucketThrottlesUntilItRefills(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		subnet := r.subnet(r.vpc())
		launch := func() string {
			return code(r.api.RunInstances(r.ctx, r.launchInput(subnet, nil), func(o *ec2.Options) { o.Retryer = aws.NopRetryer{} }))
		}
		for range 5 {
			want(t, "within the bucket", launch(), "success")
		}
		want(t, "past the bucket", launch(), "RequestLimitExceeded")
		pass(time.Second / 2)
		want(t, "after a refill", launch(), "success")
	})
}

func TestLaggingReadsHideWhatIsNew(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.DelayReads(30 * time.Second)
		byID := &ec2.DescribeVpcsInput{VpcIds: []string{*r.vpc()}}
		want(t, "listed at once", len(ok(r.api.DescribeVpcs(r.ctx, nil)).Vpcs), 0)
		want(t, "by id at once", code(r.api.DescribeVpcs(r.ctx, byID)), "InvalidVpcID.NotFound")
		pass(30 * time.Second)
		want(t, "by id later", code(r.api.DescribeVpcs(r.ctx, byID)), "success")
	})
}

func TestDeletingBetweenPagesSkipsNothing(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.SetPageSize(2)
		for range 5 {
			r.vpc()
		}
		for pages := ec2.NewDescribeVpcsPaginator(r.api, nil); pages.HasMorePages(); {
			for _, vpc := range ok(pages.NextPage(r.ctx)).Vpcs {
				ok(r.api.DeleteVpc(r.ctx, &ec2.DeleteVpcInput{VpcId: vpc.VpcId}))
			}
		}
		want(t, "pages", len(r.Calls("DescribeVpcs")), 3)
		want(t, "leftovers", len(r.Leftovers()), 0)
	})
}

func TestFiltersMatchWildcardsAndEscapes(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		for _, name := range []string{"web", "webs", "w*", "w.b"} {
			ok(r.api.CreateTags(r.ctx, &ec2.CreateTagsInput{Resources: []string{*r.vpc()}, Tags: []ec2types.Tag{{Key: new("Name"), Value: &name}}}))
		}
		for pattern, count := range map[string]int{"web": 1, "w*": 4, `w\*`: 1, "web?": 2, "w.b*": 1, "WEB": 0} {
			want(t, pattern, len(ok(r.api.DescribeVpcs(r.ctx, &ec2.DescribeVpcsInput{Filters: filter("tag:Name", pattern)})).Vpcs), count)
		}
	})
}

func TestWhatIsNotSimulatedIsAnError(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		want(t, "operation", code(r.api.DescribeHosts(r.ctx, nil)), "InvalidAction")
		want(t, "filter", code(r.api.DescribeVpcs(r.ctx, &ec2.DescribeVpcsInput{Filters: filter("colour", "red")})), "InvalidParameterValue")
	})
}

func TestQuotaCountsEachRegionApart(t *testing.T) {
	simulate(t, func(t *testing.T, r *rig) {
		r.SetQuota(awssim.QuotaVPCs, 1)
		r.vpc()
		input := &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")}
		want(t, "same region", code(r.api.CreateVpc(r.ctx, input)), "VpcLimitExceeded")
		want(t, "other region", code(r.EC2("eu-west-1").CreateVpc(r.ctx, input)), "success")
	})
}
