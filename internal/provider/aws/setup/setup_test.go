package setup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/plan"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
)

func connect(t *testing.T, cloud *awssim.Cloud) *aws.Account {
	account, err := aws.NewConnector(cloud.Config).Connect(t.Context(), aws.Identity{}, "us-east-1")
	must(t, err)
	return account
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func planned(t *testing.T, account *aws.Account) Changes {
	t.Helper()
	changes, err := Plan(t.Context(), account)
	must(t, err)
	return changes
}

func expectSetUp(t *testing.T, cloud *awssim.Cloud, account *aws.Account) {
	t.Helper()
	var got []string
	for _, profile := range cloud.Profiles() {
		if profile.Role == profile.ID {
			got = append(got, profile.ID)
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{controlPlaneName, controllersName, nodesName}) {
		t.Errorf("profiles that hold their role = %v", got)
	}
	for _, role := range cloud.Roles() {
		if !strings.Contains(role.Inline[policyName], `"Allow"`) {
			t.Errorf("role %s has policies %v", role.ID, role.Inline)
		}
	}
	if again := planned(t, account).Actions(); len(again) > 0 {
		t.Errorf("a second plan has %v", again)
	}
}

func TestSetUpResumesAfterAnyLostReply(t *testing.T) {
	const writes = 12
	for lost := range int64(writes + 1) {
		t.Run(fmt.Sprint(lost), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud := awssim.New()
				account := connect(t, cloud)
				changes := planned(t, account)
				if len(changes.Actions()) != writes || len(cloud.Writes()) > 0 {
					t.Fatalf("planning gave %d actions and made %d writes", len(changes.Actions()), len(cloud.Writes()))
				}
				var count atomic.Int64
				cloud.After(func(_ context.Context, call awssim.Call, _ any) error {
					if call.IsWrite() && count.Add(1) == lost {
						return errors.New("connection lost")
					}
					return nil
				})
				if err := changes.Apply(t.Context()); err != nil {
					must(t, planned(t, account).Apply(t.Context()))
				}
				expectSetUp(t, cloud, account)
			})
		})
	}
}

func TestExistingRoleKeepsItsOtherPoliciesAndAnOutdatedOneIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cloud := awssim.New()
		account := connect(t, cloud)
		theirs := encode(policyOf(allow("Theirs", "s3", "GetObject")))
		must(t, account.CreateRole(t.Context(), nodesName, encode(trustEC2)))
		must(t, account.PutRolePolicy(t.Context(), nodesName, "theirs", theirs))
		must(t, account.PutRolePolicy(t.Context(), nodesName, policyName, theirs))

		changes := planned(t, account)
		if !slices.ContainsFunc(changes.Actions(), func(a plan.Action) bool {
			return a.Verb == plan.Update && slices.Contains(a.Changes, plan.Change{Field: "action", From: "s3:GetObject"})
		}) {
			t.Errorf("the plan does not show the action that goes: %v", changes.Actions())
		}
		must(t, changes.Apply(t.Context()))
		expectSetUp(t, cloud, account)
		if got := cloud.Roles()[0]; got.ID != nodesName || got.Inline["theirs"] != theirs {
			t.Errorf("the existing role is now %+v", got)
		}
	})
}

func TestProfileWithAnotherRoleIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		account := connect(t, awssim.New())
		must(t, account.CreateRole(t.Context(), "theirs", encode(trustEC2)))
		must(t, account.CreateProfile(t.Context(), nodesName))
		must(t, account.AddRoleToProfile(t.Context(), nodesName, "theirs"))
		if _, err := Plan(t.Context(), account); err == nil || !strings.Contains(err.Error(), `holds the role "theirs"`) {
			t.Errorf("error = %v", err)
		}
	})
}

func TestWorkersCannotReadTheControlPlanesSecrets(t *testing.T) {
	var template struct {
		Resources map[string]struct {
			Properties struct {
				Policies []struct{ PolicyDocument policy }
			}
		}
	}
	must(t, json.Unmarshal(Template(), &template))
	var readable []string
	for _, s := range template.Resources["NodesRole"].Properties.Policies[0].PolicyDocument.Statement {
		if slices.ContainsFunc(s.Action, func(action string) bool { return strings.HasPrefix(action, "secretsmanager:") }) {
			readable = append(readable, fmt.Sprint(s.Action, s.Resource, s.Condition))
		}
	}
	want := "[secretsmanager:GetSecretValue] [arn:*:secretsmanager:*:*:secret:aws.cluster.x-k8s.io/*] " +
		"map[StringEquals:map[aws:ResourceTag/sigs.k8s.io/cluster-api-provider-aws/role:[node]]]"
	if !slices.Equal(readable, []string{want}) {
		t.Errorf("workers may do %v", readable)
	}
}

func TestControllersPolicyAllowsExactlyTheCallsInTheCode(t *testing.T) {
	services := map[string]string{"ec2": "ec2", "elb": "elasticloadbalancing", "elbv2": "elasticloadbalancing", "secrets": "secretsmanager", "scaling": "autoscaling", "autoscaling": "autoscaling",
		"secretsmanager": "secretsmanager", "ssm": "ssm", "route53": "route53"}
	call := regexp.MustCompile(`\b(?:(?:a\.)?(ec2|elb|elbv2|scaling|secrets|ssm|route53)(?:\.NewFromConfig\([\w.]+\)|\(\))?\.((?:[A-MO-Z])\w+)|(autoscaling|ec2|elb|elbv2|secretsmanager|route53)\.New(\w+)Paginator)\(`)
	// AWS checks all but the first on behalf of other calls.
	needed := []string{"iam:GetInstanceProfile", "iam:PassRole", "iam:CreateServiceLinkedRole", "secretsmanager:TagResource", "ec2:DescribeAccountAttributes"}
	files, err := filepath.Glob("../../../cloud/aws/*.go")
	must(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		must(t, err)
		for _, match := range call.FindAllStringSubmatch(string(source), -1) {
			if !strings.HasSuffix(file, "_test.go") {
				needed = append(needed, services[match[1]+match[3]]+":"+match[2]+match[4])
			}
		}
	}
	allowed := actionsOf(policyOf(bulkheadStatements...))
	for _, action := range slices.Concat(needed, allowed) {
		if !slices.Contains(allowed, action) {
			t.Errorf("the code calls %s; add it to bulkheadStatements", action)
		} else if !slices.Contains(needed, action) {
			t.Errorf("nothing calls %s; take it out of bulkheadStatements", action)
		}
	}
}
