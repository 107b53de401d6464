package bootstrap

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

const (
	issuedAnnotation = "bulkhead.dev/token-issued"
	// tokenTerm is how long a pool keeps one token. The last one then runs out by itself.
	tokenTerm = 24 * time.Hour
)

// provideForPool keeps user data that an instance can boot from at any time.
func (r reconciler) provideForPool(ctx context.Context, p *pass, pool *clusterv1.MachinePool) (string, error) {
	if p.Cluster == nil || !p.Cluster.DeletionTimestamp.IsZero() {
		return "waiting for its Cluster", nil
	}
	secret, err := r.dataSecret(ctx, p.Object)
	if err != nil {
		return "", err
	} else if secret != nil && !ownedBy(secret, p.Object) {
		return "", fault.Permanentf("Secret %s exists and is not this KubeadmConfig's; delete it, or give the KubeadmConfig another name", secret.Name)
	}
	member := &clusterv1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: pool.Name}, Spec: pool.Spec.Template.Spec}
	var waitingFor string
	if digest := contract.PoolDigest(pool, p.Object); !isCurrent(secret, digest) {
		var next *corev1.Secret
		if next, waitingFor, err = r.newData(ctx, p, member); next != nil {
			next.Annotations = map[string]string{contract.DigestAnnotation: digest, issuedAnnotation: time.Now().UTC().Format(time.RFC3339)}
			if err = r.replaceData(ctx, secret, next); err == nil {
				secret = next
			}
		}
	}
	if secret == nil {
		return waitingFor, err
	}
	// Until new data can be made, instances still join with the old.
	tokenWait, tokenErr := r.tendToken(ctx, p, member, secret)
	return cmp.Or(waitingFor, tokenWait), errors.Join(err, tokenErr)
}

func isCurrent(secret *corev1.Secret, digest string) bool {
	if secret == nil || secret.Annotations[contract.DigestAnnotation] != digest {
		return false
	}
	issued, _ := time.Parse(time.RFC3339, secret.Annotations[issuedAnnotation]) // with no time, it is old
	return time.Since(issued) < tokenTerm
}

func (r reconciler) replaceData(ctx context.Context, old, next *corev1.Secret) error {
	if old == nil {
		return r.env.Client.Create(ctx, next)
	}
	return guard.Edit(ctx, r.env, old.DeepCopy(), func(secret *corev1.Secret) {
		secret.Data, secret.Annotations = next.Data, labels.Merge(secret.Annotations, next.Annotations)
	})
}

func configOfPool(_ context.Context, pool *clusterv1.MachinePool) []types.NamespacedName {
	if ref := pool.Spec.Template.Spec.Bootstrap.ConfigRef; ref.Kind == kind {
		return []types.NamespacedName{{Namespace: pool.Namespace, Name: ref.Name}}
	}
	return nil
}
