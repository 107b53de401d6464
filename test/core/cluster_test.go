package core

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
)

// Unset field: no control plane, and no rollout strategy. Endless update.
func TestAClusterWithNoControlPlaneComesToRest(t *testing.T) {
	withCluster(t, func(t *testing.T, r *rig) {
		r.expect(3, large, large, large)
		r.expectCondition(r.cluster, clusterv1.AvailableCondition, "True", "")
		status := r.cluster.Status
		if status.Phase != "Provisioned" || *status.Workers.AvailableReplicas != 3 || *status.Workers.UpToDateReplicas != 3 || r.cluster.Spec.ControlPlaneEndpoint.Host != "api.test" {
			t.Errorf("cluster = %+v", r.cluster)
		}
		writes := r.Writes()
		r.Advance(time.Hour)
		r.Crash()
		r.Settle()
		if r.Writes() != writes {
			t.Errorf("%d writes at rest and on restart", r.Writes()-writes)
		}
	})
}

func TestCrashesBetweenWritesMakeNothingTwiceAndLeaveNothing(t *testing.T) {
	for _, every := range []int{1, 2, 3, 5} {
		withRig(t, func(t *testing.T, r *rig) {
			t.Logf("crashing at one write in %d", every)
			writes := 0
			r.AroundWrite = func(_ client.Object, write func() error) error {
				if err := write(); err != nil {
					return err
				}
				if writes++; writes%every != 0 {
					return nil
				}
				// The write has landed, and the process never hears so.
				r.Crash()
				return guardtest.ErrCrashed
			}
			r.deployment.Spec.Replicas = new(int32(1))
			r.Create(r.objects...)
			r.expect(1, large)
			r.setType(small)
			r.expect(2, small)
			if stored := r.stored(); len(stored) != 8 {
				t.Errorf("stored = %v, want one of each kind", stored)
			}
			r.Remove(r.cluster)
			r.expect(2)
			if stored := r.stored(); len(stored) > 0 {
				t.Errorf("left behind: %v", stored)
			}
		})
	}
}

// Deleting what was never built.
func TestAClusterCanBeDeletedFromEveryPartialState(t *testing.T) {
	for writes, finished := 0, false; !finished && !t.Failed(); writes++ {
		withRig(t, func(t *testing.T, r *rig) {
			r.cluster.Finalizers, r.deployment.Spec.Replicas = []string{clusterv1.ClusterFinalizer}, new(int32(1))
			r.Create(r.objects...)
			r.Until(func() bool {
				finished = r.Refresh(r.cluster) && guard.IsTrue(r.cluster, clusterv1.AvailableCondition)
				return r.Writes() >= writes || finished
			})
			writes = r.Writes()
			r.Remove(r.cluster)
			r.Settle()
			if stored := r.stored(); len(stored)+len(r.instances) > 0 || !r.Refresh(r.template) || !r.Refresh(r.kubeadm) {
				t.Errorf("deleted after %d writes: left %v and %v, or took a template", writes, stored, r.instances)
			}
		})
	}
}

// Deleting what is not ours.
func TestDeleteTakesOnlyTheSecretsThatTheClusterAloneOwns(t *testing.T) {
	withCluster(t, func(t *testing.T, r *rig) {
		for name, owners := range map[string][]string{"made": {"demo"}, "applied": nil, "shared": {"demo", "other"}} {
			secret := &corev1.Secret{ObjectMeta: named(name)}
			secret.Labels = map[string]string{clusterv1.ClusterNameLabel: "demo"}
			for _, owner := range owners {
				secret.OwnerReferences = append(secret.OwnerReferences, metav1.OwnerReference{Kind: "Cluster", Name: owner})
			}
			r.Create(secret)
		}
		r.Remove(r.cluster)
		r.Settle()
		if got := r.stored(); !slices.Equal(got, []string{"*v1.Secret/applied", "*v1.Secret/shared"}) {
			t.Errorf("left %v", got)
		}
	})
}

// Same name.
func TestASecondClusterCannotTakeOrDeleteTheInfrastructure(t *testing.T) {
	withCluster(t, func(t *testing.T, r *rig) {
		second := &clusterv1.Cluster{ObjectMeta: named("second"), Spec: clusterv1.ClusterSpec{InfrastructureRef: r.cluster.Spec.InfrastructureRef}}
		r.Create(second)
		r.Settle()
		r.expectCondition(second, guard.Stalled, "True", "spec.infrastructureRef: AWSCluster/demo belongs to Cluster/demo")
		r.Remove(second)
		r.Settle()
		if r.Refresh(second) || !r.Refresh(r.network) || !r.network.DeletionTimestamp.IsZero() || r.network.Labels[clusterv1.ClusterNameLabel] != "demo" {
			t.Errorf("stored = %v; infrastructure = %+v", r.stored(), r.network.ObjectMeta)
		}
	})
}

func TestMembersOfAMissingClusterWaitAndCanBeDeleted(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Create(r.template, r.kubeadm, r.deployment)
		r.expect(0)
		r.expectCondition(r.deployment, clusterv1.AvailableCondition, "False", "waiting for Cluster/demo")
		r.Remove(r.deployment)
		r.Settle()
		if stored := r.stored(); len(stored) > 0 {
			t.Errorf("left %v", stored)
		}
	})
}

func TestObjectsMayArriveInAnyOrder(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		for _, obj := range []client.Object{r.deployment, r.cluster, r.network, r.kubeadm} {
			r.Create(obj)
			r.Settle()
		}
		r.expectCondition(r.cluster, guard.Stalled, "True", "MachineDeployment/workers: AWSMachineTemplate/workers does not exist")
		r.Create(r.template)
		r.expect(3, large, large, large)
		r.expectCondition(r.cluster, guard.Stalled, "", "")
	})
}

// Misleading status.
func TestTheCloudsWordsReachTheClusterAndClearOnRecovery(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		r.setType(refusedType)
		r.expect(3, large, large, large)
		r.expectCondition(r.cluster, guard.Stalled, "True", "the cloud has no "+refusedType)
		r.expectCondition(r.deployment, clusterv1.RollingOutCondition, "True", "the cloud has no "+refusedType)
		r.setType(large)
		r.expect(3, large, large, large)
		r.expectCondition(r.cluster, guard.Stalled, "", "")
		r.expectCondition(r.cluster, clusterv1.RollingOutCondition, "False", "")
	})
}

func TestAClusterWithAClassWaitsForItAndShowsItsTrouble(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.cluster.Spec = clusterv1.ClusterSpec{Topology: clusterv1.Topology{ClassRef: clusterv1.ClusterClassRef{Name: "class"}, Version: "v1.33.4"}}
		r.Create(r.cluster)
		r.Edit(r.cluster, func() { guard.SetCondition(r.cluster, "TopologyStalled", true, "Test", "patch p failed") })
		r.Settle()
		r.expectCondition(r.cluster, guard.Stalled, "True", "patch p failed")
		if r.cluster.Status.Initialization.InfrastructureProvisioned != nil || guard.IsTrue(r.cluster, clusterv1.AvailableCondition) {
			t.Errorf("status = %+v", r.cluster.Status)
		}
		r.Edit(r.cluster, func() { guard.RemoveCondition(r.cluster, "TopologyStalled") })
		r.Settle()
		r.expectCondition(r.cluster, guard.Stalled, "", "")
	})
}

func TestAPausedClusterChangesNothingUntilItResumes(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		r.Edit(r.cluster, func() { r.cluster.Spec.Paused = new(true) })
		r.setType(small)
		r.scale(1)
		r.expect(3, large, large, large)
		r.expectCondition(r.deployment, clusterv1.PausedCondition, "True", "spec.paused")
		r.Edit(r.cluster, func() { r.cluster.Spec.Paused = new(false) })
		r.expect(4, small)
	})
}

func TestADeleteSaysWhatHoldsIt(t *testing.T) {
	withCluster(t, func(t *testing.T, r *rig) {
		held := r.machines()[0]
		hooks := []string{clusterv1.PreDrainDeleteHookAnnotationPrefix + "/a", clusterv1.PreTerminateDeleteHookAnnotationPrefix + "/b"}
		r.Edit(held, func() { held.Annotations[hooks[0]], held.Annotations[hooks[1]] = "", "" })
		r.Edit(r.cluster, func() { guard.SetAnnotation(r.cluster, contract.ProtectionAnnotation, "true") })
		r.Remove(r.cluster)
		r.expect(3, large, large, large)
		r.expectCondition(r.cluster, clusterv1.DeletingCondition, "True", contract.ProtectionAnnotation)
		r.Edit(r.cluster, func() { r.cluster.Annotations = nil })
		for _, hook := range hooks {
			r.expect(3, large)
			r.expectCondition(r.cluster, clusterv1.DeletingCondition, "True", fmt.Sprintf("Machine/%s and 2 more to be deleted: waiting for the removal of the annotation %s", held.Name, hook))
			r.Edit(held, func() { delete(held.Annotations, hook) })
		}
		r.expect(3)
		if stored := r.stored(); len(stored) > 0 {
			t.Errorf("left %v", stored)
		}
	})
}

// Resource vanished.
func TestAMachineWithNoOwnerIsBuiltAndSaysWhenItIsLost(t *testing.T) {
	withRig(t, func(_ *testing.T, r *rig) {
		server := &awsv1.AWSMachine{ObjectMeta: named("server"), Spec: r.template.Spec.Template.Spec}
		alone := &clusterv1.Machine{ObjectMeta: named("alone"), Spec: clusterv1.MachineSpec{
			ClusterName: "demo", Bootstrap: clusterv1.Bootstrap{DataSecretName: new("ready-made")},
			InfrastructureRef: clusterv1.ContractVersionedObjectReference{APIGroup: awsv1.GroupVersion.Group, Kind: "AWSMachine", Name: "server"},
		}}
		r.Create(r.cluster, r.network, alone)
		r.Settle()
		r.Create(server)
		r.expect(1, large)
		r.expectCondition(alone, clusterv1.AvailableCondition, "True", "")
		r.Remove(server)
		r.expect(1)
		r.expectCondition(r.cluster, guard.Stalled, "True", "Machine/alone: AWSMachine/server was deleted")
	})
}

func TestGatesHoldBackAvailability(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		class := &clusterv1.ClusterClass{ObjectMeta: named("class")}
		class.Spec.AvailabilityGates = []clusterv1.ClusterAvailabilityGate{{ConditionType: "Audited"}}
		r.Create(class)
		r.Edit(r.deployment, func() {
			r.deployment.Spec.Template.Spec.ReadinessGates = []clusterv1.MachineReadinessGate{{ConditionType: "Cold", Polarity: "Negative"}}
		})
		r.Settle()
		r.expectCondition(r.cluster, clusterv1.AvailableCondition, "False", "the condition Cold to be False")
		for _, machine := range r.machines() {
			r.Edit(machine, func() { guard.SetCondition(machine, "Cold", false, "Test", "") })
		}
		r.Settle()
		r.expectCondition(r.cluster, clusterv1.AvailableCondition, "True", "")
		controlPlane := &controlplanev1.KubeadmControlPlane{ObjectMeta: named("demo")}
		r.Create(controlPlane)
		r.Edit(controlPlane, func() { guard.SetCondition(controlPlane, clusterv1.AvailableCondition, true, "Test", "") })
		r.Edit(r.cluster, func() {
			r.cluster.Spec.Topology.ClassRef.Name = class.Name
			r.cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{APIGroup: controlplanev1.GroupVersion.Group, Kind: "KubeadmControlPlane", Name: "demo"}
		})
		r.scale(0)
		r.Settle()
		r.expectCondition(r.cluster, clusterv1.AvailableCondition, "False", "the condition Audited to be True")
	})
}
