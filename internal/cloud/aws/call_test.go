package aws

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

func withAccount(t *testing.T, test func(*testing.T, *awssim.Cloud, *Account)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cloud := awssim.New()
		account, err := NewConnector(cloud.Config).Connect(t.Context(), Identity{}, "us-east-1")
		if err != nil {
			t.Fatal(err)
		}
		cloud.ResetCalls()
		test(t, cloud, account)
	})
}

func TestErrorsAreClassifiedInAWSsWords(t *testing.T) {
	every := []fault.Class{fault.Refused, fault.Permanent, fault.NotFound, fault.Exists, fault.Busy, fault.Throttled}
	for code, want := range map[string]fault.Class{
		"VpcLimitExceeded":             fault.Refused | fault.Permanent,
		"UnauthorizedOperation":        fault.Refused | fault.Permanent,
		"InvalidVpcID.NotFound":        fault.Refused | fault.NotFound,
		"InvalidAMIID.NotFound":        fault.Refused | fault.NotFound | fault.Permanent,
		"InvalidGroup.Duplicate":       fault.Refused | fault.Exists,
		"DependencyViolation":          fault.Refused | fault.Busy,
		"RequestLimitExceeded":         fault.Refused | fault.Throttled,
		"ExpiredToken":                 fault.Refused,
		"InsufficientInstanceCapacity": fault.Refused,
		"InternalError":                0,
	} {
		withAccount(t, func(t *testing.T, cloud *awssim.Cloud, account *Account) {
			cloud.Before(func(context.Context, awssim.Call) error {
				return awssim.Error(code, "No. Encoded authorization failure message: differs-each-time")
			})
			_, err := account.CreateVPC(t.Context(), "10.0.0.0/16", nil)
			if got, want := fmt.Sprint(err), "CreateVpc: "+code+": No."; got != want {
				t.Errorf("error = %q, want %q", got, want)
			}
			for _, class := range every {
				if fault.Has(err, class) != (want&class != 0) {
					t.Errorf("%s: class %b is wrongly %t", code, class, fault.Has(err, class))
				}
			}
		})
	}
}

func TestAnUnansweredCreateIsNeitherRepeatedNorRefused(t *testing.T) {
	withAccount(t, func(t *testing.T, cloud *awssim.Cloud, account *Account) {
		cloud.DropReplyOnce("CreateVpc")
		if _, err := account.CreateVPC(t.Context(), "10.0.0.0/16", nil); err == nil || fault.IsRefused(err) {
			t.Errorf("error = %v, want one of unknown effect", err)
		}
		if got := len(cloud.VPCs()); got != 1 {
			t.Errorf("there are %d VPCs, want 1", got)
		}
	})
}

func TestACreateThatSurelyFailedIsRepeated(t *testing.T) {
	for _, failure := range []error{awssim.Error("RequestLimitExceeded", "slow down"), &net.OpError{Op: "dial", Err: errors.New("connection refused")}} {
		withAccount(t, func(t *testing.T, cloud *awssim.Cloud, account *Account) {
			next := failure
			cloud.Before(func(context.Context, awssim.Call) (err error) {
				err, next = next, nil
				return err
			})
			if _, err := account.CreateVPC(t.Context(), "10.0.0.0/16", nil); err != nil || len(cloud.VPCs()) != 1 {
				t.Errorf("after %v: error = %v with %d VPCs, want one VPC", failure, err, len(cloud.VPCs()))
			}
		})
	}
}

func TestARefusalAfterAnUnansweredAttemptProvesNothing(t *testing.T) {
	withAccount(t, func(t *testing.T, cloud *awssim.Cloud, account *Account) {
		id, err := account.CreateVPC(t.Context(), "10.0.0.0/16", nil)
		if err != nil {
			t.Fatal(err)
		}
		cloud.DropReplyOnce("DeleteVpc")
		if err := account.Delete(t.Context(), KindVPC, id); !fault.IsNotFound(err) || fault.IsRefused(err) {
			t.Errorf("error = %v, want NotFound without Refused", err)
		}
	})
}

func TestIdentitiesOfOneAccountShareABudgetForEachAction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awssim.New()
		connector := NewConnector(cloud.Config)
		var calls sync.WaitGroup
		for _, key := range []string{"AKIAONE", "AKIATWO"} {
			account, err := connector.Connect(t.Context(), Identity{Keys: Keys{AccessKeyID: key, SecretAccessKey: "s"}}, "us-east-1")
			if err != nil {
				t.Fatal(err)
			}
			for range 100 {
				calls.Go(func() {
					if _, err := account.CreateGateway(t.Context(), nil); err != nil && !fault.Has(err, fault.Throttled|fault.Refused) {
						t.Error(err)
					}
				})
			}
			synctest.Wait()
			if _, err := account.AllocateAddress(t.Context(), nil); err != nil {
				t.Errorf("another action shares the full queue: %v", err)
			}
		}
		calls.Wait()
		// The bucket's 50, and 5 a second for the 20 seconds that a call may wait.
		if made, throttled := len(cloud.InternetGateways()), cloud.Counts().Failed; made != 150 || throttled != 0 {
			t.Errorf("%d calls got through and AWS throttled %d, want 150 and 0", made, throttled)
		}
	})
}

func TestRolesAreAssumedInAChain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awssim.New()
		var assumed []string
		cloud.Before(func(_ context.Context, call awssim.Call) error {
			in, ok := call.Input.(*sts.AssumeRoleInput)
			if !ok {
				return nil
			}
			assumed = append(assumed, fmt.Sprint(*in.RoleSessionName, " ", present(in.ExternalId), " ", *in.DurationSeconds, " ", len(in.PolicyArns), " ", call.AccessKey == "AKIAFIRST"))
			return nil
		})
		connector := NewConnector(cloud.Config)
		identity := Identity{Keys: Keys{AccessKeyID: "AKIAFIRST", SecretAccessKey: "hush", SessionToken: "hush"}, Roles: []Role{
			{ARN: "arn:aws:iam::123456789012:role/hop"},
			{ARN: "arn:aws:iam::123456789012:role/work", SessionName: "team", ExternalID: "ticket", Duration: time.Hour, PolicyARNs: []string{"arn:aws:iam::aws:policy/ReadOnlyAccess"}},
		}}
		stockRoles(t, cloud, "hop", "work")
		first, err := connector.Connect(t.Context(), identity, "us-east-1")
		if err != nil {
			t.Fatal(err)
		}
		if second, _ := connector.Connect(t.Context(), identity, "us-east-1"); second != first {
			t.Error("an equal identity got another account")
		}
		if got, want := strings.Join(assumed, "; "), "bulkhead  900 0 true; team ticket 3600 1 false"; got != want {
			t.Errorf("assumed %q, want %q", got, want)
		}
		if text := fmt.Sprintf("%v %+v %#v", identity, identity, identity); strings.Contains(text, "hush") {
			t.Errorf("printing an identity shows its secret: %s", text)
		}

		cloud.FailAlways("AssumeRole", "AccessDenied")
		identity.Roles[1].ExternalID = "wrong"
		if _, err := connector.Connect(t.Context(), identity, "us-east-1"); !fault.IsPermanent(err) || !strings.Contains(err.Error(), "AccessDenied") {
			t.Errorf("error = %v, want a permanent AccessDenied", err)
		}
	})
}

func stockRoles(t *testing.T, cloud *awssim.Cloud, names ...string) {
	t.Helper()
	const trust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":{"AWS":"*"},"Action":"sts:AssumeRole"}]}`
	for _, name := range names {
		if _, err := iam.NewFromConfig(cloud.ByHand("us-east-1")).CreateRole(t.Context(), &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: new(trust)}); err != nil {
			t.Fatal(err)
		}
	}
}
