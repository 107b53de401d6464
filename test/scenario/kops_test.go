package scenario

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	helmv1 "github.com/bulkhead/bulkhead/api/helm/v1alpha1"
	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/tools"
	"github.com/bulkhead/bulkhead/test/world"
)

const shopName = "shop.k8s.local"

// shop is a world with the example kops cluster up.
type shop struct {
	*world.World
	t *testing.T
}

func runShop(t *testing.T, test func(*testing.T, shop)) {
	world.Run(t, func(t *testing.T, w *world.World) {
		s := shop{w, t}
		s.apply()
		test(t, s)
	})
}

func (s shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s shop) manifest(replacements ...string) string {
	text, err := os.ReadFile("../../examples/kops/cluster.yaml")
	s.must(err)
	return strings.NewReplacer(replacements...).Replace(string(text))
}

func (s shop) apply(replacements ...string) {
	s.t.Helper()
	s.Apply(s.manifest(replacements...))
	s.Settle()
	s.Advance(10 * time.Minute)
	s.RequireReady(shopName)
}

func (s shop) nodes(group string) []corev1.Node {
	list, err := s.Nodes.API(shopName).CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	s.must(err)
	return slices.DeleteFunc(list.Items, func(node corev1.Node) bool { return node.Labels[kopsv1.GroupLabel] != group })
}

func (s shop) wantNodes(group string, count int, version string) {
	s.t.Helper()
	nodes := s.nodes(group)
	if len(nodes) != count || slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Status.NodeInfo.KubeletVersion != version }) {
		s.t.Fatalf("group %s has %d nodes, want %d at %s:\n%s", group, len(nodes), count, version, s.Describe(shopName))
	}
}

func deleteAndWantNothingLeft(t *testing.T, w *world.World, name string) {
	t.Helper()
	w.Delete(name)
	w.Advance(15 * time.Minute)
	stored := len(guardtest.All(w.Driver, &kopsv1.Cluster{})) + len(guardtest.All(w.Driver, &kopsv1.InstanceGroup{})) + len(guardtest.All(w.Driver, &helmv1.HelmChartProxy{}))
	if w.Exists(name) {
		t.Fatalf("the delete does not end:\n%s", w.Describe(name))
	} else if left := w.AWS.Leftovers(); len(left) > 0 || stored > 0 {
		t.Errorf("%d kops objects and charts are left, and in the cloud: %v", stored, left)
	}
}

func TestKopsCorpus(t *testing.T) {
	refused := []string{"create-volume_type", "create-complex", "create-cilium-eni", "update-complex", "update-existing_sg", "update-bastionadditional_user-data"}
	files, err := filepath.Glob(filepath.Join(tools.Corpus(t, "kops"), "*.yaml"))
	if err != nil || len(files) <= len(refused) {
		t.Fatalf("found %d manifests: %v", len(files), err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".yaml")
		t.Run(name, func(t *testing.T) {
			world.Run(t, func(t *testing.T, w *world.World) {
				if slices.Contains(refused, name) {
					if err := w.TryApply(file); err != nil && strings.Contains(err.Error(), "spec.") {
						return
					}
					if p := w.Plan(file); len(p.Clusters) != 1 || len(p.Clusters[0].Problems) == 0 || !strings.HasPrefix(p.Clusters[0].Problems[0].Field, "spec.") {
						t.Errorf("it is not refused by field: %+v", p.Clusters)
					}
					return
				}
				p := w.Plan(file)
				if len(p.Clusters) != 1 || len(p.Clusters[0].Problems) > 0 {
					t.Fatalf("the plan has problems: %+v", p.Clusters[0].Problems)
				}
				w.Apply(file)
				w.Advance(10 * time.Minute)
				w.RequireReady(p.Clusters[0].Name)
				if again := w.Plan(file); again.Changes {
					t.Errorf("a second plan has changes: %+v, %+v", again.Objects, again.Clusters[0].Actions)
				}
				deleteAndWantNothingLeft(t, w, p.Clusters[0].Name)
			})
		})
	}
}

func TestMachinePoolTemplateOfTheCorpus(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Apply(world.Corpus(t, "aws/cluster-template-machinepool.yaml", "CLUSTER_NAME=pooled"))
		w.Advance(10 * time.Minute)
		w.RequireReady("pooled")
		if groups := w.AWS.ScalingGroups(); len(groups) != 1 {
			t.Errorf("%d scaling groups", len(groups))
		}
		deleteAndWantNothingLeft(t, w, "pooled")
	})
}

func TestKopsClusterIsUpgradedControlPlaneFirst(t *testing.T) {
	runShop(t, func(t *testing.T, s shop) {
		s.wantNodes("nodes", 2, "v1.33.4")
		if batch := s.nodes("batch")[0]; batch.Labels["example.com/work"] != "batch" || !slices.ContainsFunc(batch.Spec.Taints, func(t corev1.Taint) bool { return t.Value == "batch" }) {
			t.Errorf("the node has labels %v and taints %v", batch.Labels, batch.Spec.Taints)
		}
		s.Apply(s.manifest("1.33.4", "1.34.3"))
		s.Until(func() bool {
			return slices.ContainsFunc(guardtest.All(s.Driver, &clusterv1.MachinePool{}), func(p *clusterv1.MachinePool) bool { return p.Spec.Template.Spec.Version == "v1.34.3" })
		})
		for _, machine := range guardtest.All(s.Driver, &clusterv1.Machine{}) {
			if machine.Spec.Version != "v1.34.3" {
				t.Errorf("a pool upgrades while %s is at %s", machine.Name, machine.Spec.Version)
			}
		}
		s.Advance(20 * time.Minute)
		s.wantNodes("nodes", 2, "v1.34.3")
		s.wantNodes("batch", 1, "v1.34.3")
		deleteAndWantNothingLeft(t, s.World, shopName)
	})
}

// Failure kind 14: no endless updates, and no fight over a size that an autoscaler owns.
func TestPoolsRestWhileTheirTokensAreRenewed(t *testing.T) {
	runShop(t, func(t *testing.T, s shop) {
		pools := s.Inspect(shopName).Pools
		name := s.AWS.ScalingGroups()[slices.IndexFunc(s.AWS.ScalingGroups(), func(g awssim.ScalingGroup) bool { return strings.Contains(g.ID, "batch") })].ID
		autoscaler := func(size int32) {
			_, err := autoscaling.NewFromConfig(s.AWS.ByHand("eu-west-1")).UpdateAutoScalingGroup(t.Context(), &autoscaling.UpdateAutoScalingGroupInput{AutoScalingGroupName: &name, DesiredCapacity: &size})
			s.must(err)
			s.Advance(10 * time.Minute)
			s.wantNodes("batch", int(size), "v1.33.4")
		}
		autoscaler(3)
		s.AWS.ResetCalls()
		s.Crash()
		if s.Advance(time.Hour); len(s.AWS.Writes()) > 0 {
			t.Errorf("at rest: %v", s.AWS.Writes())
		}
		launched := len(s.AWS.Running())
		s.Advance(24 * time.Hour)
		if versions := len(s.AWS.Calls("CreateLaunchTemplateVersion")); versions != len(pools) || len(s.AWS.Calls("TerminateInstanceInAutoScalingGroup", "DetachInstances")) > 0 || len(s.AWS.Running()) != launched {
			t.Errorf("a day made %d versions for %d pools, and these writes: %v", versions, len(pools), s.AWS.Writes())
		}
		autoscaler(4)
	})
}

// Failure kind 20: zero is a size, and a group goes with its launch template.
func TestGroupIsDrainedRolledEmptiedAndDeleted(t *testing.T) {
	runShop(t, func(t *testing.T, s shop) {
		held, labels := s.nodes("nodes")[0].Name, map[string]string{"app": "db"}
		s.must(s.Nodes.AddPod(held, "db", labels))
		s.must(s.Nodes.SetBudget(shopName, "db", labels, 0))
		s.Apply(s.manifest("m5.large", "m5.xlarge"))
		isThere := func() bool {
			return slices.ContainsFunc(s.nodes("nodes"), func(n corev1.Node) bool { return n.Name == held })
		}
		if s.Advance(20 * time.Minute); !isThere() || !strings.Contains(s.Describe(shopName), "db") {
			t.Fatalf("the budget did not hold the roll, or is not named:\n%s", s.Describe(shopName))
		}
		s.must(s.Nodes.SetBudget(shopName, "db", labels, 1))
		if s.Advance(20 * time.Minute); isThere() {
			t.Fatalf("the roll does not end:\n%s", s.Describe(shopName))
		}
		s.wantNodes("nodes", 2, "v1.33.4")

		s.apply("Size: 2", "Size: 0", "m5.large", "m5.2xlarge")
		s.wantNodes("nodes", 0, "")

		// A fault in another group's manifest does not block the delete.
		s.Apply(s.manifest("subnets: [utility-a]", "subnets: [nowhere]", "Size: 2", "Size: 0"))
		group := &kopsv1.InstanceGroup{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "batch." + shopName}}
		templates := func() []string {
			return slices.DeleteFunc(s.AWS.Leftovers(), func(resource string) bool { return !strings.Contains(resource, " lt-") })
		}
		s.Remove(group)
		if s.Advance(10 * time.Minute); s.Refresh(group) || len(s.AWS.ScalingGroups()) != 1 || len(s.nodes("batch")) > 0 || len(templates()) != 1 {
			t.Errorf("the group did not go whole; templates %v:\n%s", templates(), s.Describe(shopName))
		}
		if cause := s.Inspect(shopName).Cause(); cause == nil || !strings.Contains(cause.Detail, `no subnet "nowhere"`) {
			t.Errorf("the fault is not shown: %v", cause)
		}
		deleteAndWantNothingLeft(t, s.World, shopName)
	})
}

func TestPublicReplacementsAreLetInAtTheAPIWithoutDelay(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		s, public := shop{w, t}, []string{"type: Private", "type: Public"}
		s.apply(public...)
		s.Apply(s.manifest(append(public, "m5.large", "m5.xlarge")...))
		admitted := func(instance awssim.Instance) bool {
			return slices.ContainsFunc(s.AWS.SecurityGroups(), func(group awssim.SecurityGroup) bool {
				return slices.ContainsFunc(group.Rules, func(rule awssim.Rule) bool { return rule.CIDR == instance.PublicIP+"/32" })
			})
		}
		for replaced := range 2 {
			var replacements []awssim.Instance
			s.Until(func() bool {
				replacements = slices.DeleteFunc(s.AWS.Instances(), func(i awssim.Instance) bool { return i.Type != "m5.xlarge" })
				return len(replacements) > replaced
			})
			if s.Advance(10 * time.Second); !admitted(replacements[replaced]) {
				t.Errorf("%s cannot reach the API", replacements[replaced].ID)
			}
		}
	})
}

func TestChartsFollowTheirProxies(t *testing.T) {
	runShop(t, func(t *testing.T, s shop) {
		seen := 0
		wantJobs := func(want ...string) {
			t.Helper()
			var got []string
			for _, job := range s.Charts.Jobs()[seen:] {
				got = append(got, map[bool]string{true: "-"}[job.Uninstall]+job.Release)
			}
			if seen += len(got); !slices.Equal(got, want) {
				t.Fatalf("Helm was asked for %v, want %v", got, want)
			}
		}
		wantJobs("aws-cloud-controller-manager", "aws-ebs-csi-driver", "cilium")
		s.Crash()
		s.apply("cilium: {}", "cilium: {agentPodAnnotations: {note: '{{ fail 1 }}'}}")
		wantJobs("cilium")
		if values := string(s.Charts.Jobs()[seen-1].Values); !strings.Contains(values, "{{ fail 1 }}") {
			t.Errorf("the user's text became %s", values)
		}
		s.apply("cilium: {}", "flannel: {}")
		if jobs := s.Charts.Jobs()[seen:]; len(jobs) != 2 || jobs[0].Uninstall == jobs[1].Uninstall {
			t.Errorf("a change of plug-in made %d jobs, want one install and one uninstall", len(jobs))
		}
	})
}
