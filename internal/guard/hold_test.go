package guard_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

func TestSummaryGathersChangesOfStatusButNotEdits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		passes := 0
		d := drive(t, reconciler{Summarizes: true, Reconcile: func(_ context.Context, p *machinePass) error {
			passes++
			p.Object.Status.Phase = fmt.Sprint(p.Object.Spec.Version, p.Object.Status.Addresses)
			return nil
		}})
		m := machine("m")
		d.Create(m)
		d.Advance(0)
		for range 10 {
			d.Edit(m, func() { m.Status.Addresses = append(m.Status.Addresses, clusterv1.MachineAddress{Address: "a"}) })
			d.Advance(time.Millisecond)
		}
		if passes != 1 {
			t.Errorf("%d passes before the changes have gathered, want 1", passes)
		}
		d.Advance(time.Second)
		if d.Refresh(m); m.Status.Phase != fmt.Sprint("", m.Status.Addresses) {
			t.Errorf("the summary is %q, and lacks some of the changes", m.Status.Phase)
		}
		d.Edit(m, func() { m.Spec.Version = "v1.34.3" })
		d.Advance(0)
		if d.Refresh(m); m.Status.Phase != fmt.Sprint("v1.34.3", m.Status.Addresses) {
			t.Errorf("straight after an edit, the summary is %q", m.Status.Phase)
		}
	})
}
