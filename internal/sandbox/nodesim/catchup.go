package nodesim

import (
	"bytes"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// lookInterval keeps a burst of requests from listing every fleet for each one.
const lookInterval = 50 * time.Millisecond

// attempt is a booted server's try at kubeadm.
type attempt struct {
	instance sim.Instance
	server   *server
	boot     *boot
	// at is the earliest moment that this try stands for, since nobody may have looked for a long time.
	at       time.Time
	backends []string
}

// catchUpIfStale is catchUp for callers that can bear a moment's lag.
func (n *Nodes) catchUpIfStale() {
	n.mu.Lock()
	fresh := time.Since(n.lookedAt) < lookInterval
	n.mu.Unlock()
	if !fresh {
		n.catchUp()
	}
}

// catchUp does what the servers would have done since the last look.
func (n *Nodes) catchUp() {
	n.looking.Lock()
	defer n.looking.Unlock()
	var running []sim.Instance
	for _, fleet := range n.fleets {
		running = append(running, fleet.Running()...)
	}
	var attempts []attempt
	n.locked(func() bool {
		changed := n.notePower(running)
		attempts = n.dueAttempts(running)
		n.lookedAt = time.Now()
		return n.promoteLearners() || changed
	})
	for i := range attempts {
		attempts[i].backends = n.backends(attempts[i].boot.endpoint)
	}
	n.locked(func() (changed bool) {
		for _, try := range attempts {
			if try.server.problem = n.runKubeadm(try); try.server.problem == nil {
				try.server.userData, try.server.boot, changed = nil, nil, true
			}
		}
		return changed
	})
}

func (n *Nodes) backends(endpoint string) []string {
	host, portText, _ := net.SplitHostPort(endpoint)
	port, _ := strconv.Atoi(portText)
	var ids []string
	for _, fleet := range n.fleets {
		ids = append(ids, fleet.Backends(host, port)...)
	}
	return ids
}

func (n *Nodes) notePower(running []sim.Instance) (changed bool) {
	on := make(map[string]bool, len(running))
	for _, instance := range running {
		on[instance.ID] = true
	}
	inhabited := map[string]bool{}
	for id, s := range n.state.Servers {
		inhabited[s.Cluster] = inhabited[s.Cluster] || on[id]
		if c := n.state.Clusters[s.Cluster]; c != nil && s.Off == on[id] {
			s.Off, changed = !on[id], true
			n.notePowerOfMember(c, s)
			c.refreshNode(s)
		}
	}
	for id := range n.state.Clusters {
		if !inhabited[id] {
			delete(n.state.Clusters, id)
		}
	}
	for id, s := range n.state.Servers {
		if c := n.state.Clusters[s.Cluster]; !on[id] && (c == nil || c.Etcd.memberOn(id) == nil && !c.hasNodeOf(s)) {
			delete(n.state.Servers, id)
		}
	}
	return changed
}

func (n *Nodes) dueAttempts(running []sim.Instance) []attempt {
	var attempts []attempt
	for _, instance := range running {
		s := n.state.Servers[instance.ID]
		if s == nil {
			s = &server{ID: instance.ID, ProviderID: instance.ProviderID}
			n.state.Servers[s.ID] = s
		}
		at := instance.StartedAt.Add(n.bootDelay)
		switch {
		case s.Cluster != "":
			continue
		case time.Now().Before(at):
			s.problem = errors.New("it is still booting")
			continue
		case len(s.userData) == 0 || !bytes.Equal(s.userData, instance.UserData):
			s.userData = instance.UserData
			s.boot, s.problem = readUserData(instance)
		}
		if n.lookedAt.After(at) {
			at = n.lookedAt
		}
		if s.boot != nil {
			attempts = append(attempts, attempt{instance: instance, server: s, boot: s.boot, at: at})
		}
	}
	return attempts
}

// reach returns a running API server among the backends of an address, and its cluster.
func (n *Nodes) reach(backends []string) (*server, *cluster) {
	for _, id := range backends {
		s := n.state.Servers[id]
		if s == nil || !s.ControlPlane || s.Off {
			continue
		}
		if c := n.state.Clusters[s.Cluster]; c != nil && (c.Etcd.External || c.Etcd.memberOn(id) != nil) {
			return s, c
		}
	}
	return nil, nil
}
