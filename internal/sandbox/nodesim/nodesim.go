// Package nodesim simulates the Kubernetes clusters that the servers of simulated clouds form.
//
// It runs no goroutine: each call first catches up with the fleets and the clock. A server
// becomes a node only if its user data would let kubeadm succeed.
package nodesim

import (
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// Nodes is every simulated cluster. It is safe for concurrent use.
type Nodes struct {
	fleets []sim.Fleet
	// looking orders looks at the fleets, which happen outside mu because a fleet may ask for a snapshot.
	looking sync.Mutex

	mu          sync.Mutex
	state       state
	lookedAt    time.Time
	onChange    func()
	bootDelay   time.Duration
	needsPlugin bool
	dropped     map[string]bool
	incidents   []Incident
}

var _ sim.Persistent = (*Nodes)(nil)

// state is what lasts between commands. Both maps are keyed by a server's id: for a cluster, its first.
type state struct {
	Clusters map[string]*cluster `json:"clusters"`
	Servers  map[string]*server  `json:"servers"`
}

type cluster struct {
	Name       string `json:"name"`
	CA         []byte `json:"ca"`
	Etcd       etcd   `json:"etcd"`
	PodNetwork bool   `json:"podNetwork"`
	Store      store  `json:"store"`
}

// server is an instance that has been seen running.
type server struct {
	ID         string `json:"id"`
	ProviderID string `json:"providerID"`
	// Cluster and Node are empty until it has joined.
	Cluster         string    `json:"cluster,omitempty"`
	Node            string    `json:"node,omitempty"`
	ControlPlane    bool      `json:"controlPlane,omitempty"`
	CertificatesEnd time.Time `json:"certificatesEnd,omitzero"`
	Off             bool      `json:"off,omitempty"`
	Halted          bool      `json:"halted,omitempty"`

	userData []byte
	boot     *boot
	problem  error
}

func (s *server) kubeletRuns() bool { return !s.Off && !s.Halted }

// New simulates the clusters on the given clouds. Servers boot at once, and clusters come with a pod network.
func New(fleets ...sim.Fleet) *Nodes {
	return &Nodes{fleets: fleets, state: newState(), dropped: map[string]bool{}}
}

func newState() state { return state{Clusters: map[string]*cluster{}, Servers: map[string]*server{}} }

// SetBootDelay sets how long a server takes to join. A new etcd member is then a learner for as long again.
func (n *Nodes) SetBootDelay(delay time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.bootDelay = delay
}

// RequireNetworkPlugin keeps the nodes of clusters made from now on NotReady until a network plug-in's DaemonSet is applied.
func (n *Nodes) RequireNetworkPlugin() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.needsPlugin = true
}

// Snapshot returns the whole state as JSON.
func (n *Nodes) Snapshot() ([]byte, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return json.Marshal(n.state)
}

// Restore replaces the state with a snapshot.
func (n *Nodes) Restore(snapshot []byte) error {
	restored := newState()
	if err := json.Unmarshal(snapshot, &restored); err != nil {
		return fmt.Errorf("read the simulated nodes: %w", err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.state, n.lookedAt = restored, time.Time{}
	return nil
}

// OnChange sets the function to call after each change.
func (n *Nodes) OnChange(notify func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.onChange = notify
}

// locked runs work under the lock, and then tells of the change if work reports one.
func (n *Nodes) locked(work func() (changed bool)) {
	var notify func()
	func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if work() {
			notify = n.onChange
		}
	}()
	if notify != nil {
		notify()
	}
}
