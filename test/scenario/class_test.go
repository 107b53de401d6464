package scenario

import (
	"slices"
	"strings"
	"testing"

	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/test/world"
)

// classStoreEmptiedList stores the class and both clusters as kubectl would, with nothing expanded beforehand.
func classStoreEmptiedList(t *testing.T, w *world.World) *clusterv1.ClusterClass {
	sources, err := manifest.Load([]string{"testdata/emptied-list"}, nil)
	documents, problems := manifest.Read(sources, "")
	if err != nil || problems.HasErrors() {
		t.Fatal(err, problems)
	}
	w.Create(manifest.Objects(documents)...)
	return documents[0].Object.(*clusterv1.ClusterClass)
}

func TestPatchOnAnEmptiedListStallsOnlyItsCluster(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		classStoreEmptiedList(t, w)
		w.Settle()
		w.RequireReady("fine")
		commands := guardtest.All(w.Driver, &controlplanev1.KubeadmControlPlane{})[0].Spec.KubeadmConfigSpec.PreKubeadmCommands
		if !slices.Equal(commands, []string{"swapoff -a", "echo one", "echo two"}) {
			t.Errorf("commands = %q", commands)
		}
		trouble := guard.Trouble(w.Inspect("empty").Cluster)
		for _, want := range []string{"class site", `"first-command", add`, "preKubeadmCommands/0", `after patch "site-commands"`} {
			if trouble == nil || !strings.Contains(trouble.Message, want) {
				t.Fatalf("trouble = %v, want %s", trouble, want)
			}
		}
		if made := guardtest.All(w.Driver, &awsv1.AWSCluster{}); len(made) != 1 || len(w.AWS.VPCs()) != 1 {
			t.Errorf("%d AWSClusters and %d VPCs, want one of each", len(made), len(w.AWS.VPCs()))
		}
		w.Delete("empty")
		if w.Settle(); w.Exists("empty") {
			t.Errorf("the stalled cluster is still there:\n%s", w.Describe("empty"))
		}
		w.RequireReady("fine")
	})
}

func TestEmptiedListClusterRecoversByEitherEdit(t *testing.T) {
	for name, mend := range map[string]func(*world.World, *clusterv1.ClusterClass){
		"the class drops its second patch": func(w *world.World, class *clusterv1.ClusterClass) {
			w.Edit(class, func() { class.Spec.Patches = class.Spec.Patches[:1] })
		},
		"the cluster gives a command": func(w *world.World, _ *clusterv1.ClusterClass) {
			empty := world.Cluster("empty")
			w.Edit(empty, func() { empty.Spec.Topology.Variables = w.Inspect("fine").Spec.Topology.Variables })
		},
	} {
		t.Run(name, func(t *testing.T) {
			world.Run(t, func(t *testing.T, w *world.World) {
				class := classStoreEmptiedList(t, w)
				w.Settle()
				mend(w, class)
				w.Settle()
				w.RequireReady("empty")
				w.RequireReady("fine")
			})
		})
	}
}

// classUpgrade changes only the version, and checks the order in which machines take it.
func classUpgrade(t *testing.T, w *world.World, name, version string) {
	cluster, before := world.Cluster(name), len(w.AWS.Calls("RunInstances"))
	machines := len(w.Inspect(name).Members())
	w.Edit(cluster, func() { cluster.Spec.Topology.Version = version })
	w.Until(func() bool {
		var oldControlPlane, newWorker, old bool
		for _, machine := range guardtest.All(w.Driver, &clusterv1.Machine{}) {
			_, controlPlane := machine.Labels[clusterv1.MachineControlPlaneLabel]
			current := machine.Spec.Version == version
			old, oldControlPlane, newWorker = old || !current, oldControlPlane || controlPlane && !current, newWorker || !controlPlane && current
		}
		if oldControlPlane && newWorker {
			t.Fatalf("a worker upgraded before the control plane:\n%s", w.Describe(name))
		}
		return !old
	})
	w.Settle()
	w.RequireReady(name)
	if launched := len(w.AWS.Calls("RunInstances")) - before; launched != machines || len(w.Nodes.Incidents()) > 0 {
		t.Errorf("%d machines were replaced by %d; incidents: %v", machines, launched, w.Nodes.Incidents())
	}
}

func classDeleteLeavesNothing(t *testing.T, w *world.World, name string) {
	w.Delete(name)
	w.Settle()
	if left := w.AWS.Leftovers(); len(left) > 0 || w.Exists(name) {
		t.Errorf("the cluster exists: %v; left in the cloud: %v", w.Exists(name), left)
	}
	stored, err := preview.Snapshot(t.Context(), w.Client, engine.Catalog())
	if err != nil {
		t.Fatal(err)
	}
	for _, obj := range stored.Objects() {
		if obj.GetLabels()[clusterv1.ClusterNameLabel] == name {
			t.Errorf("left in the store: %T %s", obj, client.ObjectKeyFromObject(obj))
		}
	}
}

func TestClassClusterIsBuiltUpgradedAndDeleted(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Apply("../../examples/class")
		w.Settle()
		w.RequireReady("shop")
		classUpgrade(t, w, "shop", "v1.34.3")
		classDeleteLeavesNothing(t, w, "shop")
	})
}

func TestPublishedClassesRunUnedited(t *testing.T) {
	for _, flavour := range []string{"simple", "multitenancy"} {
		t.Run(flavour, func(t *testing.T) {
			text := world.Corpus(t, "aws/cluster-template-"+flavour+"-clusterclass.yaml", "CLUSTER_NAME=shop", "KUBERNETES_VERSION=v1.33.4")
			if _, problems := manifest.Read([]manifest.Source{{Name: flavour, Data: []byte(text)}}, ""); !strings.Contains(problems.String(), `cloud-provider "aws"`) {
				t.Errorf("no warning of the in-tree cloud provider:\n%s", problems)
			}
			world.Run(t, func(t *testing.T, w *world.World) {
				w.Apply(text)
				w.Settle()
				w.RequireReady("shop")
				if p := w.Plan(text); p.Changes {
					t.Errorf("the second plan is not empty: %+v", p)
				}
				classUpgrade(t, w, "shop", "v1.34.3")
				classDeleteLeavesNothing(t, w, "shop")
			})
		})
	}
}
