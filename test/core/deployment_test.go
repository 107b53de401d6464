package core

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/deployment"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
)

// foretell checks a forecast's notes, and then that the controllers do as it says.
func (r *rig) foretell(notes ...string) {
	r.t.Helper()
	r.Refresh(r.deployment)
	forecast, err := deployment.Forecast(r.t.Context(), r.Client, catalog, r.deployment)
	r.holdTo(forecast, err, notes...)
}

func (r *rig) holdTo(forecast contract.Forecast, err error, notes ...string) {
	r.t.Helper()
	var got []string
	for _, note := range forecast.Notes {
		got = append(got, note.Message)
	}
	if err != nil || !slices.Equal(got, notes) {
		r.t.Errorf("notes = %q, %v; want %q", got, err, notes)
	}
	launches := r.launches
	r.Settle()
	for _, planned := range forecast.Machines {
		if planned.Fate == contract.Arrives {
			launches++
			continue
		}
		stored := &clusterv1.Machine{ObjectMeta: named(planned.Machine.Name)}
		if stays := r.Refresh(stored); stays != (planned.Fate == contract.Stays) {
			r.t.Errorf("%s stayed: %t, against the forecast", stored.Name, stays)
		} else if stays && !labels.Equals(stored.Labels, planned.Machine.Labels) {
			r.t.Errorf("%s has the labels %v, and the forecast said %v", stored.Name, stored.Labels, planned.Machine.Labels)
		}
	}
	if r.launches != launches {
		r.t.Errorf("%d launches in all, and the forecast came to %d", r.launches, launches)
	}
}

func TestARolloutStaysWithinItsLimits(t *testing.T) {
	for _, c := range []struct{ surge, unavailable int }{{1, 0}, {0, 1}, {2, 1}} {
		withCluster(t, func(t *testing.T, r *rig) {
			r.Edit(r.deployment, func() {
				limits := &r.deployment.Spec.Rollout.Strategy.RollingUpdate
				limits.MaxSurge, limits.MaxUnavailable = new(intstr.FromInt(c.surge)), new(intstr.FromInt(c.unavailable))
			})
			r.setType(small)
			fewest := 3
			r.Until(func() bool {
				count := census.Of(r.machines())
				fewest = min(fewest, int(count.Available))
				return r.launches == 6 && count.Replicas == 3 && count.Available == 3
			})
			r.expect(6, small, small, small)
			if r.peak > 3+c.surge || fewest != 3-c.unavailable {
				t.Errorf("%+v: at most %d instances and at least %d available", c, r.peak, fewest)
			}
			if sets := guardtest.All(r.Driver, &clusterv1.MachineSet{}); len(sets) != 1 || machineset.Revision(sets[0]) != 2 {
				t.Errorf("sets = %v, want only revision 2", sets)
			}
		})
	}
}

// Wrong rollout.
func TestEachEditDoesWhatItsForecastSays(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Create(r.objects...)
		r.foretell()
		r.foretell()
		r.setType(small)
		r.foretell("instanceType t3.large -> t3.small replaces 3 machines, 1 at a time")
		r.Edit(r.template, func() { r.template.Spec.Template.Spec.AdditionalTags = map[string]string{"team": "a"} })
		r.foretell("additionalTags changes in place on 3 machines")
		for _, server := range guardtest.All(r.Driver, &awsv1.AWSMachine{}) {
			if server.Spec.AdditionalTags["team"] != "a" {
				t.Errorf("%s has the tags %v", server.Name, server.Spec.AdditionalTags)
			}
		}
		r.Edit(r.deployment, func() { r.deployment.Spec.Template.Labels["tier"] = "gold" })
		r.foretell()
		r.Edit(r.kubeadm, func() { r.kubeadm.Spec.Template.Spec.PreKubeadmCommands = []string{"echo secret"} })
		r.scale(2)
		r.foretell("bootstrap.preKubeadmCommands replaces 2 machines, 1 at a time")

		twin := &awsv1.AWSMachineTemplate{ObjectMeta: named("twin"), Spec: r.template.Spec}
		r.Create(twin)
		r.Edit(r.deployment, func() { r.deployment.Spec.Template.Spec.InfrastructureRef.Name = twin.Name })
		r.Remove(r.template)
		r.foretell()
		r.scale(3)
		r.foretell()
		r.expect(9, small, small, small)
		r.scale(0)
		r.foretell()
		r.expect(9)
	})
}

func TestARevertInMidRolloutKeepsTheOldMachines(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		r.setType(small)
		r.Until(func() bool { return r.launches == 4 })
		r.setType(large)
		r.expect(4, large, large, large)
	})
}

func TestScalingInMidRolloutAddsOnlyNewMachines(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		r.setType(small)
		r.Until(func() bool { return r.launches == 4 })
		r.scale(5)
		r.expect(8, small, small, small, small, small)
	})
}

func TestOnDeleteReplacesOnlyWhatIsDeleted(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		r.Edit(r.deployment, func() {
			r.deployment.Spec.Rollout.Strategy = clusterv1.MachineDeploymentRolloutStrategy{Type: "OnDelete"}
			r.deployment.Spec.Template.Spec.Version = "v1.34.3"
		})
		r.foretell("version v1.33.4 -> v1.34.3 replaces 3 machines, each when you delete it (OnDelete)")
		r.setType(small)
		r.Remove(r.machines()[0])
		r.foretell("version v1.33.4 -> v1.34.3, instanceType t3.large -> t3.small replaces 2 machines, each when you delete it (OnDelete)")
		r.expect(4, large, large, small)
	})
}

func TestAPausedDeploymentScalesAndDoesNotRoll(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		r.Edit(r.deployment, func() { r.deployment.Spec.Paused, r.deployment.Spec.Template.Spec.Version = new(true), "v1.34.3" })
		r.scale(4)
		r.foretell("version v1.33.4 -> v1.34.3 replaces 4 machines once spec.paused is cleared")
		r.setType(small)
		r.scale(5)
		r.foretell("version v1.33.4 -> v1.34.3, instanceType t3.large -> t3.small replaces 4 machines once spec.paused is cleared", "1 machine cannot be made until spec.paused is cleared")
		r.expect(4, large, large, large, large)
		r.expectCondition(r.deployment, clusterv1.ScalingUpCondition, "True", "the templates have changed")
		r.Edit(r.deployment, func() { r.deployment.Spec.Paused = nil })
		r.expect(9, small, small, small, small, small)
	})
}

func TestRolloutAfterReplacesEachMachineOnce(t *testing.T) {
	withCluster(t, func(_ *testing.T, r *rig) {
		r.Edit(r.deployment, func() { r.deployment.Spec.Rollout.After = metav1.NewTime(time.Now().Add(time.Hour)) })
		r.expect(3, large, large, large)
		r.Advance(time.Hour)
		r.expect(6, large, large, large)
		r.Edit(r.deployment, func() { r.deployment.Spec.Rollout.After = metav1.Now() })
		r.foretell("rollout.after replaces 3 machines, 1 at a time")
		r.expect(9, large, large, large)
	})
}

func TestMinReadySecondsHoldsEachStep(t *testing.T) {
	withCluster(t, func(t *testing.T, r *rig) {
		r.Edit(r.deployment, func() { r.deployment.Spec.Template.Spec.MinReadySeconds = new(int32(200)) })
		r.setType(small)
		if r.Advance(bootTime + 190*time.Second); r.launches != 4 {
			t.Errorf("%d launches before the first new machine had been ready for long enough", r.launches)
		}
		r.expect(6, small, small, small)
	})
}

func TestAnAutoscalerCanFindAndRemoveTheMachineItChose(t *testing.T) {
	withCluster(t, func(t *testing.T, r *rig) {
		r.Refresh(r.deployment)
		chosen := r.machines()[2]
		if selector, err := labels.Parse(r.deployment.Status.Selector); err != nil || selector.Empty() || !selector.Matches(labels.Set(chosen.Labels)) {
			t.Errorf("status.selector = %q", r.deployment.Status.Selector)
		}
		r.Edit(chosen, func() { guard.SetAnnotation(chosen, clusterv1.DeleteMachineAnnotation, "now") })
		r.scale(2)
		r.expect(3, large, large)
		if r.Refresh(chosen) {
			t.Error("the marked machine is still there")
		}
	})
}

func TestReplacementsThatKeepFailingSlowDown(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.template.Spec.Template.Spec.InstanceType, r.deployment.Spec.Replicas = doomedType, new(int32(1))
		r.Create(r.objects...)
		// Tries come after 0, ½, 1, 2, 4 and 8 minutes, and then every 10.
		if r.Advance(time.Hour); r.launches != 11 {
			t.Errorf("%d launches in an hour", r.launches)
		}
		r.expectCondition(r.cluster, guard.Retrying, "True", "the instance ended at once")
		r.setType(large)
		r.expect(12, large)
		r.expectCondition(r.cluster, guard.Retrying, "", "")
	})
}

func TestASetThatStandsAloneScalesAndNeverRolls(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		spec := r.deployment.Spec
		set := &clusterv1.MachineSet{ObjectMeta: named(strings.Repeat("a", 63)), Spec: clusterv1.MachineSetSpec{
			ClusterName: "demo", Replicas: new(int32(2)), Selector: spec.Selector, Template: spec.Template,
		}}
		r.Create(r.cluster, r.network, r.template, r.kubeadm, set)
		r.expect(2, large, large)
		r.setType(small)
		r.Edit(set, func() { set.Spec.Replicas = new(int32(3)) })
		forecast, err := machineset.Forecast(t.Context(), r.Client, catalog, set)
		r.holdTo(forecast, err, "instanceType t3.large -> t3.small applies only to new machines: a MachineSet does not replace the 2 machines it has")
		r.expect(3, large, large, small)
	})
}

func TestOverlappingHealthChecksAgreeAndWithdrawTheirVerdicts(t *testing.T) {
	withCluster(t, func(t *testing.T, r *rig) {
		lenient := &clusterv1.MachineHealthCheck{ObjectMeta: named("lenient"), Spec: clusterv1.MachineHealthCheckSpec{ClusterName: "demo", Selector: r.deployment.Spec.Selector}}
		strict := &clusterv1.MachineHealthCheck{ObjectMeta: named("strict"), Spec: lenient.Spec}
		strict.Spec.Checks.UnhealthyMachineConditions = []clusterv1.UnhealthyMachineCondition{{Type: "Sick", Status: "True", TimeoutSeconds: new(int32(60))}}
		strict.Spec.Remediation.TriggerIf.UnhealthyLessThanOrEqualTo = new(intstr.FromInt(1))
		r.Create(lenient, strict)
		sick := r.machines()[:2]
		for _, machine := range sick {
			r.Edit(machine, func() { guard.SetCondition(machine, "Sick", true, "Test", "") })
		}
		r.expect(3, large, large, large)
		r.expectCondition(strict, clusterv1.MachineHealthCheckRemediationAllowedCondition, "False", "2 of 3 machines")
		r.expectCondition(sick[0], clusterv1.ReadyCondition, "False", "MachineHealthCheck/strict: its condition Sick has been True for 1m0s")
		r.Remove(strict)
		r.Settle()
		r.expectCondition(sick[0], clusterv1.ReadyCondition, "True", "")

		for _, machine := range sick {
			r.Edit(machine, func() { guard.SetAnnotation(machine, clusterv1.RemediateMachineAnnotation, "yes") })
		}
		r.Edit(sick[1], func() { guard.SetAnnotation(sick[1], clusterv1.MachineSkipRemediationAnnotation, "yes") })
		r.expect(4, large, large, large)
		if r.Refresh(sick[0]) || !r.Refresh(sick[1]) {
			t.Errorf("stored = %v, want %s replaced and %s kept", r.stored(), sick[0].Name, sick[1].Name)
		}
	})
}
