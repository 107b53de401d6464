package topology_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
)

func count[T client.Object](r rig, kind T) int {
	return len(guardtest.All(r.Driver, kind, guard.Members("default", "shop")))
}

func (r rig) workerSpec(group string) awsv1.AWSMachineSpec {
	return made(r, &awsv1.AWSMachineTemplate{}, "shop-"+group).Spec.Template.Spec
}

func TestNothingIsWrittenAtRestOrOnRestart(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		r.settle()
		writes := r.Writes()
		r.Crash()
		r.settle()
		if r.Writes() != writes || !guard.IsTrue(r.cluster, "TopologyReconciled") {
			t.Errorf("%d writes, conditions %v", r.Writes()-writes, r.cluster.Status.Conditions)
		}
		if r.Refresh(r.class); len(r.class.Status.Variables) != 3 {
			t.Errorf("the class's status = %+v", r.class.Status)
		}
	})
}

func TestRefusedControlPlaneLeavesNothingBehind(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		r.Edit(r.cluster, func() { *r.cluster.Spec.Topology.ControlPlane.Replicas = 2 })
		r.Settle()
		r.Refresh(r.cluster)
		if trouble := guard.Trouble(r.cluster); trouble == nil || trouble.Type != "TopologyStalled" || count(r, &awsv1.AWSCluster{}) != 0 {
			t.Fatalf("trouble = %v, with %d AWSClusters", trouble, count(r, &awsv1.AWSCluster{}))
		}
		r.Edit(r.cluster, func() { *r.cluster.Spec.Topology.ControlPlane.Replicas = 3 })
		r.settle()
	})
}

func TestRetriesMakeNoSecondObject(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		refusals := 0
		r.AroundWrite = func(obj client.Object, write func() error) error {
			if obj.GetObjectKind().GroupVersionKind().Kind == "KubeadmControlPlane" && refusals < 5 {
				refusals++
				return apierrors.NewInternalError(errors.New("no"))
			}
			return write()
		}
		r.settle()
		if refusals != 5 || count(r, &awsv1.AWSCluster{}) != 1 || count(r, &awsv1.AWSMachineTemplate{}) != 3 {
			t.Errorf("after %d refusals: %d AWSClusters, %d templates", refusals, count(r, &awsv1.AWSCluster{}), count(r, &awsv1.AWSMachineTemplate{}))
		}
	})
}

func TestOthersFieldsSurviveWhileTheClassesOwnConverge(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		r.settle()
		web, machines := made(r, &clusterv1.MachineDeployment{}, "shop-web"), made(r, &awsv1.AWSMachineTemplate{}, "shop-web")
		r.Edit(r.cluster, func() { r.cluster.Spec.Topology.Workers.MachineDeployments[0].Replicas = nil })
		r.settle()
		r.Edit(web, func() { *web.Spec.Replicas, web.Spec.Template.Spec.FailureDomain = 7, "eu-west-1c" })
		r.Edit(machines, func() { machines.Spec.Template.Spec.AdditionalTags["theirs"] = "yes" })
		r.Edit(r.class, func() {
			r.addPatch("less", workerMachines, `{op: remove, path: /spec/template/spec/additionalTags/group}`)
		})
		var foretold map[string]string
		for _, edit := range r.expandIn(r.Client).Edits {
			if after, ok := edit.After.(*awsv1.AWSMachineTemplate); ok && after.Name == machines.Name {
				foretold = after.Spec.Template.Spec.AdditionalTags
			}
		}
		r.settle()
		if r.Refresh(web); *web.Spec.Replicas != 7 || web.Spec.Template.Spec.FailureDomain != "eu-west-1a" {
			t.Errorf("web has %d replicas in %s", *web.Spec.Replicas, web.Spec.Template.Spec.FailureDomain)
		}
		if got := fmt.Sprint(foretold, r.workerSpec("web").AdditionalTags); got != "map[team:checkout theirs:yes] map[team:checkout theirs:yes]" {
			t.Errorf("tags foretold and stored = %s", got)
		}
	})
}

func TestBrokenClassLeavesTheLastGoodObjects(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		r.settle()
		r.Edit(r.class, func() {
			r.addPatch("good", infrastructure, `{op: add, path: /spec/template/spec/additionalTags/new, value: "yes"}`)
			r.addPatch("bad", workerMachines, `{op: remove, path: /spec/template/spec/rootVolume}`)
		})
		r.Settle()
		r.Refresh(r.cluster)
		if trouble := guard.Trouble(r.cluster); trouble == nil || !strings.Contains(trouble.Message, `patch "bad"`) {
			t.Errorf("trouble = %v", trouble)
		}
		if tags := made(r, &awsv1.AWSCluster{}, "").Spec.AdditionalTags; len(tags) > 0 || count(r, &clusterv1.MachineDeployment{}) != 2 {
			t.Errorf("half applied: tags %v, %d deployments", tags, count(r, &clusterv1.MachineDeployment{}))
		}
	})
}

func TestDroppedGroupTakesItsTemplatesAndHealthCheck(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		r.settle()
		workers := &r.cluster.Spec.Topology.Workers
		r.Edit(r.cluster, func() { workers.MachineDeployments = workers.MachineDeployments[:1] })
		r.settle()
		got := fmt.Sprint(count(r, &clusterv1.MachineDeployment{}), count(r, &clusterv1.MachineHealthCheck{}),
			count(r, &bootstrapv1.KubeadmConfigTemplate{}), count(r, &awsv1.AWSMachineTemplate{}))
		if got != "1 1 1 2" {
			t.Errorf("deployments, checks, bootstrap and machine templates = %s", got)
		}
	})
}

func TestNewDefaultSparesExistingClustersAndADroppedOneGoes(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		r.settle()
		r.Edit(r.class, func() { r.class.Spec.Variables[1].Schema.OpenAPIV3Schema.Default.Raw = []byte(`"c5.large"`) })
		r.settle()
		if got := r.workerSpec("web").InstanceType; got != "t3.large" {
			t.Errorf("instance type = %s", got)
		}
		r.Edit(r.cluster, func() { r.cluster.Spec.Topology.Workers.MachineDeployments[1].Variables.Overrides = nil })
		r.Edit(r.class, func() {
			r.class.Spec.Variables[1].Name, r.class.Spec.Patches[1].Definitions[0].JSONPatches[0].ValueFrom.Variable = "size", "size"
		})
		r.settle()
		if got := r.workerSpec("web").InstanceType; got != "c5.large" {
			t.Errorf("instance type = %s", got)
		}
	})
}

func TestClassInUseStaysUntilItsClusterMoves(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		other := &clusterv1.ClusterClass{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "other"}, Spec: *r.class.Spec.DeepCopy()}
		other.Spec.Patches = other.Spec.Patches[:2]
		other.Spec.ControlPlane.Naming.Template = "renamed"
		r.Create(other)
		r.settle()
		if err := topology.CheckDelete(t.Context(), r.Client, "ClusterClass", r.class); err == nil || !strings.Contains(err.Error(), "default/shop") {
			t.Errorf("error = %v", err)
		}
		r.Remove(r.class)
		if r.settle(); !r.Refresh(r.class) {
			t.Fatal("the class went while in use")
		}
		r.Edit(r.cluster, func() { r.cluster.Spec.Topology.ClassRef.Name = "other" })
		r.settle()
		if r.Refresh(r.class) || len(r.workerSpec("web").AdditionalTags) > 0 || count(r, &controlplanev1.KubeadmControlPlane{}) != 1 {
			t.Errorf("class exists = %v, tags = %v", r.Refresh(r.class), r.workerSpec("web").AdditionalTags)
		}
	})
}

// upgrading plays the other controllers: it reports every machine at the old version until finish is called.
type upgrading struct {
	rig
	controlPlane *controlplanev1.KubeadmControlPlane
	web, batch   *clusterv1.MachineDeployment
}

const oldVersion, newVersion = "v1.33.4", "v1.34.3"

func startUpgrade(r rig, prepare func()) upgrading {
	r.Edit(r.class, func() {
		r.addPatch("image", workerMachines, `{op: add, path: /spec/template/spec/imageLookupFormat, valueFrom: {variable: builtin.machineDeployment.version}}`)
	})
	r.settle()
	u := upgrading{r, made(r, &controlplanev1.KubeadmControlPlane{}, ""), made(r, &clusterv1.MachineDeployment{}, "shop-web"), made(r, &clusterv1.MachineDeployment{}, "shop-batch")}
	u.finish(u.controlPlane, u.web, u.batch)
	r.Edit(r.cluster, func() {
		r.cluster.Spec.Topology.Version = newVersion
		prepare()
	})
	return u
}

func (u upgrading) finish(groups ...client.Object) {
	for _, group := range groups {
		u.Edit(group, func() {
			if deployment, ok := group.(*clusterv1.MachineDeployment); ok {
				deployment.Status.Versions = []clusterv1.StatusVersion{{Version: deployment.Spec.Template.Spec.Version, Replicas: 1}}
			} else {
				u.controlPlane.Status.Version, u.controlPlane.Status.Initialization.ControlPlaneInitialized = u.controlPlane.Spec.Version, new(true)
			}
		})
	}
	u.Settle()
}

func (u upgrading) want(upgraded string) {
	u.t.Helper()
	u.Settle()
	var got []string
	if u.Refresh(u.controlPlane); u.controlPlane.Spec.Version == newVersion {
		got = append(got, "control-plane")
	}
	for i, group := range []*clusterv1.MachineDeployment{u.web, u.batch} {
		name := []string{"web", "batch"}[i]
		if u.Refresh(group); group.Spec.Template.Spec.Version == newVersion {
			got = append(got, name)
		}
		if image := u.workerSpec(name).ImageLookupFormat; image != group.Spec.Template.Spec.Version || guard.PauseReason(group, nil) != "" {
			u.t.Errorf("%s is at %s with the image of %s, annotations %v", name, group.Spec.Template.Spec.Version, image, group.Annotations)
		}
	}
	if strings.Join(got, " ") != upgraded {
		u.t.Errorf("at the new version: %v, want %s", got, upgraded)
	}
}

func TestUpgradeGoesControlPlaneFirstThenOneGroupAtATime(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		u := startUpgrade(r, func() {})
		if edits := r.expandIn(r.Client).Edits; len(edits) != 5 {
			t.Errorf("the plan has %d edits, want the control plane and both groups with their templates", len(edits))
		}
		u.want("control-plane")
		u.finish(u.controlPlane)
		u.want("control-plane web")
		u.finish(u.web)
		u.want("control-plane web batch")
	})
}

func TestAnnotationsSteerAnUpgrade(t *testing.T) {
	for annotation, want := range map[string]string{
		clusterv1.ClusterTopologyUpgradeConcurrencyAnnotation:  "control-plane web batch",
		clusterv1.ClusterTopologyDeferUpgradeAnnotation:        "control-plane batch",
		clusterv1.ClusterTopologyHoldUpgradeSequenceAnnotation: "control-plane",
	} {
		run(t, func(_ *testing.T, r rig) {
			webMetadata := func() *clusterv1.ObjectMeta { return &r.cluster.Spec.Topology.Workers.MachineDeployments[0].Metadata }
			u := startUpgrade(r, func() {
				if annotation == clusterv1.ClusterTopologyUpgradeConcurrencyAnnotation {
					guard.SetAnnotation(r.cluster, annotation, "2")
				} else {
					webMetadata().Annotations = map[string]string{annotation: ""}
				}
			})
			u.want("control-plane")
			u.finish(u.controlPlane)
			u.want(want)
			u.finish(u.batch)
			r.Edit(r.cluster, func() { webMetadata().Annotations = nil })
			r.Settle()
			u.finish(u.web)
			u.want("control-plane web batch")
		})
	}
}

func TestGroupNeverRunsWithHalfAnUpgradeEvenAfterACrash(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		u := startUpgrade(r, func() {})
		u.want("control-plane")
		crashed := false
		r.AroundWrite = func(obj client.Object, write func() error) error {
			err := write()
			web := made(r, &clusterv1.MachineDeployment{}, "shop-web")
			if r.workerSpec("web").ImageLookupFormat != web.Spec.Template.Spec.Version {
				if guard.PauseReason(web, nil) == "" {
					t.Errorf("web is live with a mixed version after a write to %s", obj.GetName())
				}
				if !crashed {
					crashed = true
					r.Crash()
				}
			}
			return err
		}
		u.finish(u.controlPlane)
		if u.want("control-plane web"); !crashed {
			t.Error("the writes were never apart")
		}
	})
}

func TestSkippedMinorVersionIsRefused(t *testing.T) {
	run(t, func(t *testing.T, r rig) {
		startUpgrade(r, func() { r.cluster.Spec.Topology.Version = "v1.35.0" })
		if err := r.expandIn(r.Client).Findings.Err(); err == nil || !strings.Contains(err.Error(), "spec.topology.version: cannot go from "+oldVersion) {
			t.Errorf("error = %v", err)
		}
	})
}
