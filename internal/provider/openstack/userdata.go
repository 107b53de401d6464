package openstack

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	cloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// userData returns a machine's bootstrap data as Nova takes it. It is checked here, since Nova's refusal would quote it.
func (r reconciler) userData(ctx context.Context, owner *clusterv1.Machine) (string, error) {
	name := ptr.Deref(owner.Spec.Bootstrap.DataSecretName, "")
	secret := &corev1.Secret{}
	if err := r.env.Client.Get(ctx, client.ObjectKey{Namespace: owner.Namespace, Name: name}, secret); err != nil {
		return "", fmt.Errorf("read the bootstrap data in Secret %q: %w", name, err)
	}
	data, ok := secret.Data["value"]
	if !ok {
		return "", fault.Permanentf("Secret %q has no key \"value\"; put the bootstrap data there", name)
	}
	if base64.StdEncoding.EncodedLen(len(data)) > cloud.MaxUserData {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(data)
		if err = errors.Join(err, packer.Close()); err != nil {
			return "", fmt.Errorf("compress the bootstrap data: %w", err)
		}
		data = packed.Bytes()
	}
	encoded := base64.StdEncoding.EncodeToString(data)
	if len(encoded) > cloud.MaxUserData {
		return "", fault.Permanentf("the bootstrap data is %d bytes even when compressed, and Nova takes %d; move large files into the image", len(encoded), cloud.MaxUserData)
	}
	return encoded, nil
}
