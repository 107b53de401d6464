package machineset

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func machineAged(name string, age time.Duration, traits ...string) *clusterv1.Machine {
	machine := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now.Add(-age))}}
	for _, trait := range traits {
		switch trait {
		case "available":
			guard.SetCondition(machine, clusterv1.AvailableCondition, true, "Test", "")
		case "condemned":
			guard.SetCondition(machine, clusterv1.MachineHealthCheckSucceededCondition, false, "Test", "")
			guard.SetCondition(machine, clusterv1.MachineOwnerRemediatedCondition, false, "Test", "")
		case "lost":
			machine.Status.SetTypedPhase(clusterv1.MachinePhaseFailed)
		case "leaving":
			machine.DeletionTimestamp = &metav1.Time{Time: now}
		default:
			guard.SetAnnotation(machine, trait, "yes")
		}
	}
	return machine
}

func names(machines []*clusterv1.Machine) (all []string) {
	for _, machine := range machines {
		all = append(all, machine.Name)
	}
	return all
}

func TestShrinkingTakesMarkedThenBrokenMachinesFirst(t *testing.T) {
	machines := []*clusterv1.Machine{
		machineAged("old", 3*time.Hour, "available"), machineAged("new", time.Hour, "available"), machineAged("starting", 2*time.Hour),
		machineAged("lost", 2*time.Hour, "lost"), machineAged("marked", 2*time.Hour, "available", clusterv1.DeleteMachineAnnotation),
		machineAged("leaving", time.Hour, "leaving"),
	}
	for order, want := range map[clusterv1.MachineSetDeletionOrder][]string{
		"Oldest": {"marked", "lost", "starting", "old"},
		"Newest": {"marked", "lost", "starting", "new"},
	} {
		if surplus, _ := Surplus(machines, order, 1); !slices.Equal(names(surplus), want) {
			t.Errorf("%s: deletes %v, want %v", order, names(surplus), want)
		}
	}
}

func TestWhichFailedMachinesAreReplacedNow(t *testing.T) {
	recent := streak{Count: 2, First: metav1.NewTime(now.Add(-5 * time.Minute)), Last: metav1.NewTime(now.Add(-45 * time.Second))}
	for _, c := range []struct {
		promise   string
		machines  []*clusterv1.Machine
		inFlight  int
		blocked   string
		streak    streak
		want      []string
		wantCount int
	}{
		{promise: "lost and condemned machines go", inFlight: math.MaxInt, want: []string{"a", "b"}, wantCount: 1,
			machines: []*clusterv1.Machine{machineAged("a", time.Hour, "lost"), machineAged("b", time.Hour, "condemned"), machineAged("c", time.Hour)}},
		{promise: "exempt machines stay", inFlight: math.MaxInt,
			machines: []*clusterv1.Machine{machineAged("a", time.Hour, "lost", clusterv1.MachineSkipRemediationAnnotation), machineAged("b", time.Hour, "lost", clusterv1.PausedAnnotation)}},
		{promise: "maxInFlight counts those still leaving", inFlight: 2, want: []string{"b"}, wantCount: 1,
			machines: []*clusterv1.Machine{machineAged("a", time.Hour, "condemned", "leaving"), machineAged("b", time.Hour, "condemned"), machineAged("c", time.Hour, "condemned")}},
		{promise: "a sick machine stays while none could take its place", inFlight: math.MaxInt, blocked: "upgrading", want: []string{"b"}, wantCount: 1,
			machines: []*clusterv1.Machine{machineAged("a", time.Hour, "condemned"), machineAged("b", time.Hour, "lost")}},
		{promise: "a failed replacement waits, and an older machine does not", inFlight: math.MaxInt, streak: recent, want: []string{"b"}, wantCount: 2,
			machines: []*clusterv1.Machine{machineAged("a", 40*time.Second, "lost"), machineAged("b", time.Hour, "lost")}},
		{promise: "its wait ends, and the next is longer", inFlight: math.MaxInt, streak: streak{Count: 1, First: recent.First, Last: recent.Last}, want: []string{"a"}, wantCount: 2,
			machines: []*clusterv1.Machine{machineAged("a", 40*time.Second, "lost")}},
	} {
		got := triageMachines(c.machines, c.inFlight, c.blocked, c.streak, now)
		if !slices.Equal(names(got.replace), c.want) || got.streak.Count != c.wantCount {
			t.Errorf("%s: replaces %v with a streak of %d, want %v and %d", c.promise, names(got.replace), got.streak.Count, c.want, c.wantCount)
		}
	}
}

func TestWorkersAreMadeOnlyWhenTheyCanJoin(t *testing.T) {
	for _, c := range []struct {
		worker, wanted, oldest, skip string
		uninitialized, readyMade     bool
		obstacle                     string
	}{
		{worker: "v1.33.4", wanted: "v1.33.1", oldest: "v1.33.1"},
		{worker: "", wanted: "v1.33.1", oldest: "v1.33.1"},
		{worker: "v1.33.4", wanted: "v1.33.4", uninitialized: true, obstacle: "initialized"},
		{worker: "v1.34.0", wanted: "v1.34.0", oldest: "v1.33.4", obstacle: "finish its upgrade"},
		{worker: "v1.34.0", wanted: "v1.33.4", oldest: "v1.33.4", obstacle: "KubernetesVersionSkew"},
		{worker: "v1.32.0", wanted: "v1.33.4", oldest: "v1.33.4", obstacle: "KubeadmVersionSkew"},
		{worker: "v1.32.0", wanted: "v1.33.4", oldest: "v1.33.4", skip: "ControlPlaneIsStable, KubeadmVersionSkew"},
		{worker: "v1.30.0", wanted: "v1.33.4", oldest: "v1.33.4", readyMade: true},
		{worker: "v1.29.0", wanted: "v1.33.4", oldest: "v1.33.4", readyMade: true, obstacle: "KubernetesVersionSkew"},
		{worker: "v1.34.0", wanted: "v1.33.4", uninitialized: true, skip: "All"},
	} {
		set, cluster, controlPlane := &clusterv1.MachineSet{}, &clusterv1.Cluster{}, &controlplanev1.KubeadmControlPlane{}
		guard.SetAnnotation(set, clusterv1.MachineSetSkipPreflightChecksAnnotation, c.skip)
		set.Spec.Template.Spec.Version = c.worker
		if !c.readyMade {
			set.Spec.Template.Spec.Bootstrap.ConfigRef.Name = "workers"
		}
		cluster.Spec.ControlPlaneRef.Name, cluster.Status.Initialization.ControlPlaneInitialized = "cp", new(!c.uninitialized)
		controlPlane.Spec.Version, controlPlane.Status.Version = c.wanted, c.oldest
		if got := preflight(set, cluster, controlPlane).message; (got == "") != (c.obstacle == "") || !strings.Contains(got, c.obstacle) {
			t.Errorf("%+v: obstacle = %q", c, got)
		}
	}
}
