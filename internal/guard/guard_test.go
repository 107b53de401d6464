package guard_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/plan"
)

type (
	machinePass = guard.Pass[*clusterv1.Machine]
	reconciler  = guard.Reconciler[*clusterv1.Machine]
)

func drive(t *testing.T, r reconciler, tune ...func(*guard.Env)) *guardtest.Driver {
	scheme := runtime.NewScheme()
	if err := errors.Join(clusterv1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	log.SetLogger(logr.Discard())
	return guardtest.Start(t, guardtest.Options{Scheme: scheme, Controllers: func(env guard.Env) []guard.Controller {
		for _, f := range tune {
			f(&env)
		}
		return []guard.Controller{guard.Wrap(env, &clusterv1.Machine{}, r)}
	}})
}

func machine(name string) *clusterv1.Machine {
	return &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: "default", Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: "shop"},
	}}
}

func troubleOf(d *guardtest.Driver, obj client.Object) string {
	d.Refresh(obj)
	if trouble := guard.Trouble(obj); trouble != nil {
		return trouble.Type + ": " + trouble.Message
	}
	return ""
}

func TestPanicStallsOneObjectWhichCanStillBeDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		panics := 0
		d := drive(t, reconciler{
			Finalizer: "test",
			Reconcile: func(_ context.Context, p *machinePass) error {
				if p.Object.Name == "bad" {
					_ = p.Object.Spec.ReadinessGates[0]
				}
				p.Object.Status.Phase = "Running"
				return nil
			},
			Finalize: func(context.Context, *machinePass) (bool, error) { return true, nil },
		}, func(env *guard.Env) { env.OnPanic = func(error) { panics++ } })
		bad, good := machine("bad"), machine("good")
		d.Create(bad, good)
		d.Advance(time.Second)

		if got := troubleOf(d, bad); !strings.HasPrefix(got, "Stalled: internal error") || strings.Contains(got, "goroutine") || panics != 1 {
			t.Errorf("after %d panics, trouble = %q; want one panic, and a stall with no stack", panics, got)
		}
		if got := troubleOf(d, good); got != "" || good.Status.Phase != "Running" {
			t.Errorf("the bystander has phase %q and trouble %q", good.Status.Phase, got)
		}
		d.Remove(bad)
		d.Advance(time.Second)
		if d.Refresh(bad) {
			t.Error("the stalled object was not deleted")
		}
	})
}

func TestPermanentErrorBacksOffUntilAnEdit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tries := 0
		d := drive(t, reconciler{Reconcile: func(_ context.Context, p *machinePass) error {
			tries++
			if p.Object.Spec.Version == "" {
				return fault.Permanentf("try %d failed", tries)
			}
			return nil
		}})
		m := machine("m")
		d.Create(m)
		d.Advance(10 * time.Minute)
		if tries != 5 {
			t.Errorf("tried %d times in ten minutes, want 5", tries)
		}
		d.Edit(m, func() { m.Spec.Version = "v1.34.3" })
		d.Advance(0)
		if got := troubleOf(d, m); got != "" {
			t.Errorf("trouble after the edit = %q", got)
		}
	})
}

func TestEditOfAWatchedObjectEndsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		failure := fault.Permanentf("no credentials")
		d := drive(t, reconciler{
			Reconcile: func(context.Context, *machinePass) error { return failure },
			Watches: []guard.Watch{guard.On(&corev1.Secret{}, func(context.Context, *corev1.Secret) []types.NamespacedName {
				return []types.NamespacedName{{Namespace: "default", Name: "m"}}
			})},
		})
		m := machine("m")
		d.Create(m)
		d.Advance(time.Second)
		failure = nil
		d.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "keys"}})
		d.Advance(0)
		if got := troubleOf(d, m); got != "" {
			t.Errorf("trouble = %q", got)
		}
	})
}

func TestHangingPassMeetsItsDeadlineAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hang := true
		d := drive(t, reconciler{Reconcile: func(ctx context.Context, _ *machinePass) error {
			if hang {
				<-ctx.Done()
			}
			return ctx.Err()
		}})
		m := machine("m")
		d.Create(m)
		d.Advance(3 * time.Minute)
		if got := troubleOf(d, m); got != "Retrying: context deadline exceeded" {
			t.Errorf("trouble = %q", got)
		}
		hang = false
		d.Settle()
		if got := troubleOf(d, m); got != "" {
			t.Errorf("trouble after recovery = %q", got)
		}
	})
}

func TestPausedClusterHoldsItsMembers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := drive(t, reconciler{Reconcile: func(_ context.Context, p *machinePass) error {
			p.Object.Status.Phase = "Running"
			return nil
		}})
		cluster := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "shop"}}
		cluster.Spec.Paused = new(true)
		m := machine("m")
		d.Create(cluster, m)
		d.Settle()
		if d.Refresh(m); m.Status.Phase != "" || !guard.IsTrue(m, clusterv1.PausedCondition) {
			t.Errorf("paused status = %+v", m.Status)
		}
		d.Edit(cluster, func() { cluster.Spec.Paused = nil })
		d.Settle()
		if d.Refresh(m); m.Status.Phase != "Running" || guard.IsTrue(m, clusterv1.PausedCondition) {
			t.Errorf("resumed status = %+v", m.Status)
		}
		writes := d.Writes()
		d.Crash()
		d.Settle()
		if d.Writes() != writes {
			t.Errorf("a restart made %d writes", d.Writes()-writes)
		}
	})
}

func TestPatchKeepsWhatOthersWroteMeanwhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := drive(t, reconciler{})
		env := guard.Env{Client: d.Client, Live: d.Client}
		ours := machine("m")
		ours.Finalizers = []string{"old"}
		d.Create(ours)
		theirs := ours.DeepCopy()
		d.Edit(theirs, func() {
			theirs.Finalizers = append(theirs.Finalizers, "theirs")
			guard.SetCondition(theirs, "Theirs", true, "Set", "")
		})
		for _, name := range []string{"First", "Second"} {
			err := guard.Edit(t.Context(), env, ours, func(m *clusterv1.Machine) {
				m.Finalizers = []string{name}
				guard.SetCondition(m, name, true, "Set", "")
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		d.Refresh(ours)
		if want := []string{"theirs", "Second"}; !slices.Equal(ours.Finalizers, want) {
			t.Errorf("finalizers = %v, want %v", ours.Finalizers, want)
		}
		for _, name := range []string{"Theirs", "First", "Second"} {
			if meta.FindStatusCondition(ours.Status.Conditions, name) == nil {
				t.Errorf("condition %s was lost", name)
			}
		}
	})
}

func TestTwoWritersOfOneJournalCreateOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var d *guardtest.Driver
		creates := 0
		d = drive(t, reconciler{Reconcile: func(ctx context.Context, p *machinePass) error {
			if p.Object.Annotations == nil {
				rival := machine("m")
				d.Edit(rival, func() {
					guard.SetAnnotation(rival, plan.JournalAnnotation, `{"version":1,"entries":{"vm":{"nonce":"n","at":"2000-01-01T00:00:00Z","id":"theirs"}}}`)
				})
			}
			journal, err := p.Journal()
			if err != nil {
				return err
			}
			_, err = plan.Execute(ctx, 0, plan.Plan[int]{Steps: []plan.Step[int]{{
				Key: "vm", Verb: plan.Create,
				Find: func(_ context.Context, _ int, in plan.Inputs) (string, bool, error) { return in.RecordedID, true, nil },
				Run: func(context.Context, int, plan.Inputs) (plan.Outcome, error) {
					creates++
					return plan.Outcome{ID: "ours"}, nil
				},
			}}}, journal)
			return err
		}})
		m := machine("m")
		d.Create(m)
		d.Settle()
		if got := troubleOf(d, m); creates != 0 || got != "" || !strings.Contains(m.Annotations[plan.JournalAnnotation], "theirs") {
			t.Errorf("made %d more, with trouble %q and journal %s", creates, got, m.Annotations[plan.JournalAnnotation])
		}
	})
}

func TestTestStoreAppliesFieldByField(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := drive(t, reconciler{})
		apply := func(spec map[string]any) {
			obj := &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine",
				"metadata": map[string]any{"namespace": "default", "name": "m"}, "spec": spec,
			}}
			if err := d.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("user"), client.ForceOwnership); err != nil {
				t.Fatal(err)
			}
		}
		apply(map[string]any{"version": "v1", "failureDomain": "a"})
		m := machine("m")
		d.Edit(m, func() { m.Spec.ProviderID = "id" })
		apply(map[string]any{"version": "v2"})
		if d.Refresh(m); m.Spec.Version != "v2" || m.Spec.FailureDomain != "" || m.Spec.ProviderID != "id" || m.Generation != 3 {
			t.Errorf("generation %d has spec %+v", m.Generation, m.Spec)
		}
	})
}
