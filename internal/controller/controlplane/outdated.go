package controlplane

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/controller/blueprint"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

const (
	day                  = 24 * time.Hour
	defaultRenewalWindow = 30 * day
)

// outdated says why a machine must be replaced, and is empty if it need not be.
func (v *view) outdated(m *machine, now time.Time) string {
	if v.blueprint != nil {
		if changes := v.blueprint.Changes(m.Machine); len(changes) > 0 {
			return blueprint.Describe(changes)
		}
	}
	after, created := v.object.Spec.Rollout.After.Time, guard.CreatedAt(m)
	switch {
	case m.initChanged:
		return "bootstrap.initConfiguration"
	case !after.IsZero() && created.Before(after) && !now.Before(after):
		return "rollout.after has passed"
	case !now.Before(v.certificatesExpiry(m).Add(-v.renewalWindow())):
		return "certificates expire on " + v.certificatesExpiry(m).UTC().Format(time.DateOnly)
	}
	return ""
}

// renewalWindow is how long before its certificates expire a machine is replaced.
func (v *view) renewalWindow() time.Duration {
	if days := v.object.Spec.Rollout.Before.CertificatesExpiryDays; days > 0 {
		return time.Duration(days) * day
	}
	return min(defaultRenewalWindow, kubeadm.Validity(v.clusterConfiguration())/3)
}

// certificatesExpiry prefers the user's word, who may have renewed them by hand, and then the node's.
func (v *view) certificatesExpiry(m *machine) time.Time {
	if stated := statedExpiry(m.Machine); !stated.IsZero() {
		return stated
	}
	if read := m.Status.CertificatesExpiryDate; !read.IsZero() {
		return read.Time
	}
	return guard.CreatedAt(m).Add(kubeadm.Validity(v.clusterConfiguration()))
}

// statedExpiry is zero unless the annotation holds a time.
func statedExpiry(m *clusterv1.Machine) time.Time {
	stated, _ := time.Parse(time.RFC3339, m.Annotations[clusterv1.MachineCertificatesExpiryDateAnnotation])
	return stated
}

func initChanged(ctx context.Context, reader client.Reader, object *controlPlane, first *clusterv1.Machine) bool {
	config := &bootstrapv1.KubeadmConfig{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: first.Namespace, Name: first.Spec.Bootstrap.ConfigRef.Name}, config)
	return err == nil && !equality.Semantic.DeepEqual(config.Spec.InitConfiguration, object.Spec.KubeadmConfigSpec.InitConfiguration)
}
