// Package workload talks to the clusters that Bulkhead builds: their nodes, tokens, pods and etcd.
// Every call has a deadline, and a cluster that has stopped answering fails fast.
package workload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// unusedLife is how long a connection is kept for a cluster that nobody asks about.
const unusedLife = 30 * time.Minute

// ErrNoKubeconfig means that the cluster's kubeconfig Secret does not exist, or not yet.
var ErrNoKubeconfig = errors.New("the cluster has no kubeconfig")

// Clusters keeps one connection to each workload cluster.
type Clusters struct {
	store client.Reader
	dial  Dialer

	mu    sync.Mutex
	known map[types.NamespacedName]*connection
}

type connection struct {
	cluster    *Cluster
	uid        types.UID
	kubeconfig []byte
	usedAt     time.Time
}

// Cluster is a connection to one workload cluster. It is safe for concurrent use.
type Cluster struct {
	key   types.NamespacedName
	store client.Reader
	link  Link
	api   kubernetes.Interface
	nodes nodeList
	etcd  etcdIdentity
}

// NewClusters reads kubeconfigs from store. A nil dial makes real connections.
func NewClusters(store client.Reader, dial Dialer) *Clusters {
	if dial == nil {
		dial = dialNetwork
	}
	return &Clusters{store: store, dial: dial, known: map[types.NamespacedName]*connection{}}
}

// For returns the connection to a cluster, without calling it. The error is ErrNoKubeconfig
// while the Secret is missing, and permanent if the Secret cannot be used.
func (c *Clusters) For(ctx context.Context, cluster *clusterv1.Cluster) (*Cluster, error) {
	key := client.ObjectKeyFromObject(cluster)
	secret, name := &corev1.Secret{}, cluster.Name+"-kubeconfig"
	if err := c.store.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: name}, secret); apierrors.IsNotFound(err) {
		c.Forget(key)
		return nil, fmt.Errorf("%w: Secret %s does not exist", ErrNoKubeconfig, name)
	} else if err != nil {
		return nil, fmt.Errorf("read Secret %s: %w", name, err)
	}
	kubeconfig := secret.Data["value"]

	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.known[key]; known != nil && known.uid == cluster.UID && bytes.Equal(known.kubeconfig, kubeconfig) {
		known.usedAt = time.Now()
		return known.cluster, nil
	}
	for other, known := range c.known {
		if other == key || time.Since(known.usedAt) > unusedLife {
			c.drop(other)
		}
	}
	connected, err := c.connect(key, kubeconfig)
	if err != nil {
		return nil, fault.Permanentf("Secret %s: %w", name, err)
	}
	c.known[key] = &connection{cluster: connected, uid: cluster.UID, kubeconfig: kubeconfig, usedAt: time.Now()}
	return connected, nil
}

// Forget closes the connection to a cluster that has been deleted.
func (c *Clusters) Forget(cluster types.NamespacedName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(cluster)
}

func (c *Clusters) drop(key types.NamespacedName) {
	if known := c.known[key]; known != nil {
		known.cluster.link.Reconnect()
		delete(c.known, key)
	}
}

func (c *Clusters) connect(key types.NamespacedName, kubeconfig []byte) (*Cluster, error) {
	config, err := ConfigFrom(kubeconfig)
	if err != nil {
		return nil, err
	}
	link, err := c.dial(config)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the kubeconfig, or delete the Secret to have it made again", err)
	}
	cluster, err := over(link, config)
	if err == nil {
		cluster.key, cluster.store = key, c.store
	}
	return cluster, err
}

// Connect reaches a cluster that is in no store, with the user's own settings. Its etcd cannot be used.
func Connect(config *rest.Config) (*Cluster, error) {
	link, err := dialNetwork(config)
	if err != nil {
		return nil, err
	}
	return over(link, config)
}

func over(link Link, config *rest.Config) (*Cluster, error) {
	api, err := kubernetes.NewForConfigAndClient(&rest.Config{
		Host:           config.Host,
		ContentConfig:  rest.ContentConfig{ContentType: "application/json"},
		WarningHandler: rest.NoWarnings{},
		// The API server has its own fair queues, and waiting here would hold a worker.
		QPS: -1,
	}, &http.Client{Transport: &breaker{link: link}})
	if err != nil {
		return nil, fmt.Errorf("%w; correct the kubeconfig's server", err)
	}
	return &Cluster{link: link, api: api}, nil
}

// API returns the cluster's client. Replies are read whole within a deadline, so it cannot watch.
// Change nodes through PatchNode and DeleteNode instead, which keep Nodes fresh.
func (c *Cluster) API() kubernetes.Interface { return c.api }
