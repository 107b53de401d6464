package inventory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const clustersAtOnce = 4

// Read polls the named clusters once, or with no name every cluster of the region. An empty region
// means the one in the environment. What could not be read is in each object's Complete condition.
func Read(ctx context.Context, connector *aws.Connector, region string, names ...string) ([]*inventoryv1.AWSAdapterConfig, error) {
	const wholeRun = 24 * time.Hour
	p := newPoller(connector, wholeRun, wholeRun)
	reader, err := p.reader(ctx, region)
	if err != nil {
		return nil, err
	}
	region = reader.Account().Region()
	if len(names) == 0 {
		if names, err = reader.ClusterNames(ctx); err != nil {
			return nil, fmt.Errorf("list the EKS clusters in %s: %w", region, err)
		}
	}
	configs := make([]*inventoryv1.AWSAdapterConfig, len(names))
	var polls errgroup.Group
	polls.SetLimit(clustersAtOnce)
	for i, name := range names {
		configs[i] = &inventoryv1.AWSAdapterConfig{
			TypeMeta:   metav1.TypeMeta{APIVersion: inventoryv1.GroupVersion.String(), Kind: "AWSAdapterConfig"},
			ObjectMeta: metav1.ObjectMeta{Name: objectName(name)},
			Spec:       inventoryv1.AWSAdapterConfigSpec{Name: name, Region: region},
		}
		polls.Go(func() error {
			return fault.Catch(func() error {
				seen := p.observeWith(ctx, reader, configs[i])
				publish(configs[i], seen, time.Now())
				return seen.panicked()
			})
		})
	}
	if err := polls.Wait(); err != nil {
		return nil, err
	}
	return configs, ctx.Err()
}

// objectName gives a valid Kubernetes name. EKS also allows capitals and underscores, so two
// clusters could share a plain form; a hash keeps them apart.
func objectName(cluster string) string {
	plain := strings.TrimRight(strings.ToLower(strings.ReplaceAll(cluster, "_", "-")), "-")
	if plain == cluster {
		return cluster
	}
	sum := sha256.Sum256([]byte(cluster))
	return fmt.Sprintf("%s-%x", plain, sum[:3])
}
