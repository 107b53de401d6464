package inventory_test

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/tools"
)

// account is a sandbox account that is yet to be stocked with its cluster.
type account struct {
	*awssim.Cloud
	awssim.EKSCluster
}

// breaches holds, for each policy by name, one change to a compliant account that breaks it.
type breaches map[string]func(*account)

func publicEndpoint(a *account) { a.PublicEndpoint = true }
func noFlowLogs(a *account)     { a.FlowLogs = false }
func sshKey(a *account)         { a.NodeGroups[1].SSHKey = "ops" }
func twoHops(a *account)        { a.NodeGroups[1].HopLimit = 2 }

func TestExamplePoliciesPassAndFail(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(tools.Root(), "examples/inventory/policies/*.yaml"))
	judge(t, files, func(a *account) { a.PutRepository(region, "web", "IMMUTABLE") }, breaches{
		"private-api": publicEndpoint, "audit-trail": noFlowLogs, "no-ssh": sshKey, "sealed-nodes": twoHops,
		"immutable-images": func(a *account) { a.PutRepository(region, "scratch", "MUTABLE") },
		// Only this policy notices: immutable-images passes, as the mutable repository cannot be seen.
		"complete-inventory": func(a *account) {
			a.PutRepository(region, "scratch", "MUTABLE")
			a.FailAlways("DescribeRepositories", "AccessDeniedException")
		},
	})
}

func TestCorpusPoliciesPassAndFail(t *testing.T) {
	files, _ := filepath.Glob(tools.Corpus(t, "eks-policies", "check-*.yaml"))
	compliant := func(a *account) {
		a.RoleARN, a.ClusterTags = "arn:aws:iam::844333597536:role/standard-eks-role", map[string]string{"department": "web"}
		a.SetInspector(region, true, true)
		a.PutRepository(region, "web", "MUTABLE") // check-immutable-tags-ecr asks for the opposite of its name.
	}
	judge(t, files, compliant, breaches{
		"check-cluster-endpoint": publicEndpoint, "check-vpc-flow-logs": noFlowLogs, "check-cluster-remote-access": sshKey, "check-instance-profile-access": twoHops,
		"check-amazon-inspector":           func(a *account) { a.SetInspector(region, true, false) },
		"check-cluster-logging":            func(a *account) { a.Logs = []string{"api"} },
		"check-cluster-rolearn":            func(a *account) { a.RoleARN = "arn:aws:iam::123456789012:role/admin" },
		"check-cluster-secrets-encryption": func(a *account) { a.SecretsKey = "" },
		"check-cluster-tags":               func(a *account) { a.ClusterTags = nil },
		"check-immutable-tags-ecr":         func(a *account) { a.PutRepository(region, "web", "IMMUTABLE") },
		"check-public-dns":                 func(a *account) { a.NodeGroups[1].PublicAddresses = true },
		"check-ami-deprecation-time": func(a *account) {
			a.AddImage(awssim.Image{ID: "ami-old", Owner: "111111111111", Deprecated: time.Now().Add(-time.Hour)})
			a.NodeGroups[1].Image = "ami-old"
		},
	})
}

// judge runs Kyverno on a compliant account and on each breach. A breach must fail its own policy, and no other.
func judge(t *testing.T, policies []string, compliant func(*account), broken breaches) {
	kyverno := tools.Need(t, "kyverno")
	if len(policies) != len(broken) {
		t.Fatalf("%d policies, but %d breaches", len(policies), len(broken))
	}
	accounts := maps.Clone(broken)
	accounts["compliant"] = func(*account) {}
	var documents bytes.Buffer
	for name, change := range accounts {
		a := &account{awssim.New(), awssim.SampleEKSCluster()}
		a.NodeGroups = append(a.NodeGroups, awssim.NodeGroup{Name: "web", Size: 1})
		compliant(a)
		change(a)
		must(t, a.AddEKSCluster(region, "shop", a.EKSCluster))
		shop := readShop(t, a.Cloud)
		shop.Name = name
		document, err := yaml.Marshal(shop)
		must(t, err)
		documents.WriteString("---\n" + string(document))
	}

	cmd := exec.CommandContext(t.Context(), kyverno, slices.Concat([]string{"apply", "--policy-report", "--resource", "-"}, policies)...)
	cmd.Stdin, cmd.Stderr, cmd.Env = &documents, t.Output(), append(os.Environ(), "KUBECONFIG="+os.DevNull, "HTTPS_PROXY=http://127.0.0.1:1")
	output, _ := cmd.Output() // It exits with 1 when a policy fails.
	var report struct {
		Results []struct {
			Policy, Result, Message string
			Resources               []struct{ Name string }
		}
	}
	_, body, _ := strings.Cut(string(output), "apiVersion:")
	must(t, yaml.Unmarshal([]byte("apiVersion:"+body), &report))
	if want := len(accounts) * len(policies); len(report.Results) != want {
		t.Fatalf("%d results, want %d:\n%s", len(report.Results), want, output)
	}
	for _, r := range report.Results {
		want := "pass"
		if r.Resources[0].Name == r.Policy {
			want = "fail"
		}
		if r.Result != want {
			t.Errorf("%s on the account %q: %s (%s), want %s", r.Policy, r.Resources[0].Name, r.Result, r.Message, want)
		}
	}
}
