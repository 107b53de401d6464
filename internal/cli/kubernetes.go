package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kube"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

// onKubernetes reports whether the store is a Kubernetes cluster, and not a state folder.
func (a *app) onKubernetes() bool { return a.kubeconfig != "" || a.inCluster }

// checkStoreFlags refuses flags that name two stores. An empty --kubeconfig, as from
// an unset variable, must not turn the command on the state folder instead.
func (a *app) checkStoreFlags(kubeconfigGiven bool) error {
	switch {
	case kubeconfigGiven && a.kubeconfig == "":
		return errors.New("--kubeconfig is empty; give it a file, or leave it out to use the state folder")
	case a.inCluster && a.kubeconfig != "":
		return errors.New("--in-cluster and --kubeconfig each name a store; pass one of them")
	case a.onKubernetes() && a.stateDir != "":
		return errors.New("--state-dir names another store than the cluster; pass one of the two")
	case a.onKubernetes() && a.sandbox:
		return errors.New("--sandbox has a store of its own, so that a simulation never touches real clusters' objects; leave out --kubeconfig")
	}
	return nil
}

func (a *app) clusterConfig() (*rest.Config, error) {
	if a.inCluster {
		return kube.InCluster()
	}
	return kube.FromFile(a.kubeconfig)
}

// useCluster makes a Kubernetes cluster the session's store. It fails unless Bulkhead is installed there.
func (s *session) useCluster(ctx context.Context, config *rest.Config) (err error) {
	s.config = config
	if s.store, err = client.New(config, client.Options{Scheme: manifest.Scheme()}); err != nil {
		return err
	}
	if _, err := kube.Definition(ctx, s.store, kube.ClusterDefinition); err != nil {
		return err
	}
	// Someone who may not read the leases can only suppose that all is well.
	led, err := kube.Led(ctx, s.store, clusterControllers)
	s.led = led || err != nil
	return nil
}

// embedded reports whether the store is a state folder's.
func (s *session) embedded() bool { return s.dir != "" }

// served reports whether controllers will run after this command has ended.
func (s *session) served() bool {
	if s.embedded() {
		return s.dir.Filled(statedir.Repair)
	}
	return s.led
}

// driven reports whether any process is running the controllers.
func (s *session) driven() bool {
	if s.embedded() {
		return s.dir.Filled(statedir.Controllers)
	}
	return s.led
}

// staleness says why a cluster's status may be out of date, or nothing.
func (s *session) staleness(ctx context.Context, cluster *clusterv1.Cluster) string {
	const unattended = "No controllers are running, so this is the cluster as they last saw it."
	if s.embedded() && !s.driven() {
		return unattended
	}
	if lease := kube.LeaseName(clusterControllers, cluster.Labels[engine.ShardLabel]); !s.embedded() {
		switch tenure, err := kube.TenureOf(ctx, s.store, lease); {
		case err != nil:
			return fmt.Sprintf("This status may be stale: %v", err)
		case tenure.RenewedAt.IsZero():
			return fmt.Sprintf("This status is stale: no replica has ever held the lease %s.", lease)
		case !tenure.Live:
			return fmt.Sprintf("This status is stale: no replica has held the lease %s since %s.", lease, tenure.RenewedAt.UTC().Format(time.RFC3339))
		}
	}
	if cluster.Status.ObservedGeneration < cluster.Generation && guard.PauseReason(cluster, cluster) == "" {
		return "This status is stale: the controllers have not seen the Cluster's latest edit yet."
	}
	return ""
}
