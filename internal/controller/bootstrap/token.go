package bootstrap

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	// tokenKey holds a machine's bootstrap token in its data Secret, until the machine has joined.
	tokenKey   = "bootstrap-token"
	tokenLife  = 15 * time.Minute
	tokenCheck = time.Minute
)

// tendToken keeps a machine's token valid until it has joined, and then ends it.
func (r reconciler) tendToken(ctx context.Context, p *pass, machine *clusterv1.Machine, secret *corev1.Secret) (string, error) {
	token := string(secret.Data[tokenKey])
	if token == "" {
		return "", nil
	}
	p.AgainAfter(tokenCheck)
	joined := machine.Status.NodeRef.IsDefined()
	var err error
	if joined {
		if err = r.revoke(ctx, p.Cluster, token); err == nil {
			return "", guard.Edit(ctx, r.env, secret, func(secret *corev1.Secret) { delete(secret.Data, tokenKey) })
		}
	} else {
		err = r.extend(ctx, p.Cluster, token)
	}
	switch {
	case !workload.IsUnreachable(err):
		return "", err
	case joined || hasData(p.Object):
		return "", nil
	}
	p.Poll()
	return "waiting for the cluster's API, to give it a token for this machine", nil
}

func (r reconciler) extend(ctx context.Context, cluster *clusterv1.Cluster, token string) error {
	remote, err := r.clusters.For(ctx, cluster)
	if err != nil {
		return err
	}
	return remote.ExtendToken(ctx, token, tokenLife)
}

func (r reconciler) revoke(ctx context.Context, cluster *clusterv1.Cluster, token string) error {
	remote, err := r.clusters.For(ctx, cluster)
	if err != nil {
		return err
	}
	return remote.DeleteToken(ctx, token)
}
