// Package nodesimtest builds simulated clusters from real user data, without a cloud or controllers.
package nodesimtest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/internal/sandbox/nodesim"
	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// Version is the Kubernetes version of every server.
const Version = "v1.34.3"

// Lab is a fleet of servers, and a store of their clusters' Secrets.
type Lab struct {
	// Reader is nil: only Get is written.
	client.Reader
	Nodes    *nodesim.Nodes
	Clusters *workload.Clusters
	Secrets  map[string]*corev1.Secret

	t       *testing.T
	mu      sync.Mutex
	running []sim.Instance
}

// Cluster is one cluster of a Lab.
type Cluster struct {
	Object *clusterv1.Cluster
	Keys   map[kubeadm.Purpose]kubeadm.KeyPair
	lab    *Lab
	spec   *bootstrapv1.KubeadmConfigSpec
}

// New returns a lab with no cluster.
func New(t *testing.T) *Lab {
	lab := &Lab{t: t, Secrets: map[string]*corev1.Secret{}}
	lab.Nodes = nodesim.New(lab)
	lab.Clusters = workload.NewClusters(lab, lab.Nodes.Dial)
	return lab
}

// Running implements sim.Fleet.
func (l *Lab) Running() []sim.Instance {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.running)
}

// Backends implements sim.Fleet: a cluster's name, as a host, reaches all its servers.
func (l *Lab) Backends(host string, _ int) []string {
	var ids []string
	for _, instance := range l.Running() {
		if strings.HasPrefix(instance.ID, host+"/") {
			ids = append(ids, instance.ID)
		}
	}
	return ids
}

// Get reads one of Secrets.
func (l *Lab) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	secret, ok := into.(*corev1.Secret)
	if !ok || l.Secrets[key.Name] == nil {
		return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
	}
	l.Secrets[key.Name].DeepCopyInto(secret)
	return nil
}

// Prepare makes a cluster's keys and Secrets, and starts no server.
func (l *Lab) Prepare(name string) *Cluster {
	l.t.Helper()
	c := &Cluster{
		lab: l, Keys: map[kubeadm.Purpose]kubeadm.KeyPair{}, spec: &bootstrapv1.KubeadmConfigSpec{},
		Object: &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}},
	}
	c.Object.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: name, Port: 6443}
	c.spec.JoinConfiguration.NodeRegistration.Name = "{{ ds.meta_data.local_hostname }}"
	config := &c.spec.ClusterConfiguration
	config.EncryptionAlgorithm = bootstrapv1.EncryptionAlgorithmECDSAP256
	store := func(purpose kubeadm.Purpose, data map[string][]byte, err error) {
		l.Check(err)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: purpose.SecretName(name)}, Data: data}
		l.Secrets[secret.Name] = secret
	}
	for _, credential := range kubeadm.Credentials(config) {
		pair, err := credential.Generate(config, time.Now())
		c.Keys[credential.Purpose] = pair
		store(credential.Purpose, pair.SecretData(), err)
	}
	kubeconfig, err := kubeadm.AdminKubeconfig(c.Object, c.Keys[kubeadm.ClusterCA], config, time.Now())
	store(kubeadm.Kubeconfig, map[string][]byte{kubeadm.ValueKey: kubeconfig}, err)
	return c
}

// Start makes a cluster whose first control-plane node is named "first".
func (l *Lab) Start(name string) *Cluster {
	l.t.Helper()
	c := l.Prepare(name)
	c.Boot("first", kubeadm.Init, "")
	return c
}

// Check fails the test on an error.
func (l *Lab) Check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

// Connect returns the cluster as controllers see it.
func (c *Cluster) Connect() *workload.Cluster {
	c.lab.t.Helper()
	connected, err := c.lab.Clusters.For(c.lab.t.Context(), c.Object)
	c.lab.Check(err)
	return connected
}

// Boot starts a server with the id "<cluster>/<node>".
func (c *Cluster) Boot(node string, role kubeadm.Role, token string) {
	c.lab.t.Helper()
	userData, err := kubeadm.UserData(kubeadm.Node{Role: role, Cluster: c.Object, Version: Version, Spec: c.spec, Keys: c.Keys, Token: token})
	c.lab.Check(err)
	id := c.Object.Name + "/" + node
	c.lab.change(func(running []sim.Instance) []sim.Instance {
		return append(running, sim.Instance{ID: id, ProviderID: "lab:///" + id, Hostname: node, StartedAt: time.Now(), UserData: userData})
	})
}

// Join boots a server with a fresh token.
func (c *Cluster) Join(node string, role kubeadm.Role) {
	c.lab.t.Helper()
	token, err := c.Connect().CreateToken(c.lab.t.Context(), 15*time.Minute)
	c.lab.Check(err)
	c.Boot(node, role, token)
}

// End cuts a server's power.
func (c *Cluster) End(node string) {
	c.lab.change(func(running []sim.Instance) []sim.Instance {
		return slices.DeleteFunc(running, func(instance sim.Instance) bool { return instance.ID == c.Object.Name+"/"+node })
	})
}

func (l *Lab) change(edit func([]sim.Instance) []sim.Instance) {
	l.mu.Lock()
	l.running = edit(l.running)
	l.mu.Unlock()
	// Any question makes the simulation catch up.
	l.Nodes.NotJoined()
}
