package kube

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/metrics"
)

// ErrLeaseLost ends a replica that could not renew its lease in time.
var ErrLeaseLost = errors.New("the lease was not renewed in time, so another replica may be at work")

// LeaseName names the lease for a set of controllers in a shard. The default shard has no name.
func LeaseName(controllers, shard string) string {
	return strings.TrimSuffix(Name+"-"+controllers+"-"+shard, "-")
}

// Lead waits for a lease, and runs work for as long as it holds it. work's context ends
// a third of the duration before any other replica can take the lease.
func Lead(ctx context.Context, config *rest.Config, lease string, duration time.Duration, work func(context.Context) error) error {
	api, err := coordinationclient.NewForConfig(config)
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // it only helps people to find the holder
	return lead(ctx, &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: Namespace, Name: lease}, Client: api,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()},
	}, lease, duration, work)
}

func lead(ctx context.Context, lock resourcelock.Interface, lease string, duration time.Duration, work func(context.Context) error) error {
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	fenced := &fencedLock{Interface: lock, term: duration * 2 / 3}
	fenced.expiry = time.AfterFunc(duration, func() { stop(ErrLeaseLost) })
	fenced.expiry.Stop()
	defer fenced.expiry.Stop()

	elected := make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: fenced, LeaseDuration: duration, RenewDeadline: fenced.term, RetryPeriod: duration / 10, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(context.Context) { close(elected) },
			OnStoppedLeading: func() { stop(ErrLeaseLost) },
		},
	})
	if err != nil {
		return err
	}
	// The lease is handed over only once the work has ended.
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(electing)
	}()
	defer func() {
		resign()
		<-resigned
	}()

	metrics.SetLeader(lease, false)
	select {
	case <-elected:
		metrics.SetLeader(lease, true)
		defer metrics.SetLeader(lease, false)
		err = work(working)
	case <-working.Done():
	}
	if errors.Is(context.Cause(working), ErrLeaseLost) {
		return fmt.Errorf("%s: %w", lease, ErrLeaseLost)
	}
	return err
}

// fencedLock counts a term from the last renewal. The library counts from its first
// failed attempt, so a process that had been frozen would work on beside its successor.
type fencedLock struct {
	resourcelock.Interface
	term   time.Duration
	expiry *time.Timer
}

func (l *fencedLock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *fencedLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *fencedLock) write(ctx context.Context, record resourcelock.LeaderElectionRecord, store func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	end := time.Now().Add(l.term)
	// A request that hangs must leave time for another.
	ctx, cancel := context.WithTimeout(ctx, l.term/2)
	defer cancel()
	err := store(ctx, record)
	if err == nil && record.HolderIdentity == l.Identity() {
		l.expiry.Reset(time.Until(end))
	}
	return err
}

// Tenure is what a lease says of its holder.
type Tenure struct {
	Live bool
	// RenewedAt is zero if there has never been a holder.
	RenewedAt time.Time
}

// TenureOf reads one of Bulkhead's leases.
func TenureOf(ctx context.Context, store client.Reader, name string) (Tenure, error) {
	lease := &coordinationv1.Lease{}
	if err := store.Get(ctx, client.ObjectKey{Namespace: Namespace, Name: name}, lease); err != nil {
		return Tenure{}, client.IgnoreNotFound(err)
	}
	return tenure(lease), nil
}

// Led reports whether any shard has a leader for a set of controllers.
func Led(ctx context.Context, store client.Reader, controllers string) (bool, error) {
	var leases coordinationv1.LeaseList
	err := store.List(ctx, &leases, client.InNamespace(Namespace))
	for i := range leases.Items {
		if lease := &leases.Items[i]; strings.HasPrefix(lease.Name, LeaseName(controllers, "")) && tenure(lease).Live {
			return true, nil
		}
	}
	return false, err
}

func tenure(lease *coordinationv1.Lease) Tenure {
	renewedAt := ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return Tenure{Live: ptr.Deref(lease.Spec.HolderIdentity, "") != "" && time.Since(renewedAt) < duration, RenewedAt: renewedAt}
}
