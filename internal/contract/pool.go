package contract

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
)

const (
	// PoolKind owns the infrastructure pool and the KubeadmConfig that it names.
	PoolKind = "MachinePool"
	// DigestAnnotation on a pool's data Secret holds the PoolDigest that the data was made for.
	DigestAnnotation = "bulkhead.dev/settings-digest"
	// RetiringAnnotation on a pool's Node says since when it is being drained.
	RetiringAnnotation = "bulkhead.dev/retiring"
)

// InfrastructurePool is a provider's pool kind. Its provider sizes and rolls it, and drains its Nodes. It has a Ready condition.
type InfrastructurePool interface {
	guard.Conditioned
	// ProviderIDs lists its instances, those that are being drained included.
	ProviderIDs() []string
	// Capacity is the size that it aims for, whoever set that, and nil until it exists.
	Capacity() *int32
	// BootsWith is the PoolDigest of what new instances get.
	BootsWith() string
}

// PlannedPool is one pool of a proposal.
type PlannedPool struct {
	Leaves         bool
	Pool           *clusterv1.MachinePool
	Infrastructure InfrastructurePool
	Digest         string
}

// PoolDigest stands for the settings outside the provider's object whose change replaces a pool's
// instances. No token is among them. config is nil for a pool that boots from a ready-made Secret.
func PoolDigest(pool *clusterv1.MachinePool, config *bootstrapv1.KubeadmConfig) string {
	spec := pool.Spec.Template.Spec
	var source any = spec.Bootstrap.DataSecretName
	if config != nil {
		source = config.Spec
	}
	text, _ := json.Marshal([]any{spec.Version, source}) // API types always encode
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// PoolOf returns the MachinePool that owns an object, or nil.
func PoolOf(ctx context.Context, store client.Reader, obj client.Object) (*clusterv1.MachinePool, error) {
	i := slices.IndexFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == PoolKind })
	if i < 0 {
		return nil, nil
	}
	pool := &clusterv1.MachinePool{}
	if err := store.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: obj.GetOwnerReferences()[i].Name}, pool); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pool, nil
}

// IsAutoscaled reports whether something other than spec.replicas decides a pool's size.
func IsAutoscaled(pool *clusterv1.MachinePool) bool {
	by, present := pool.Annotations[clusterv1.ReplicasManagedByAnnotation]
	return present && by != "false"
}
