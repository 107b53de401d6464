package nodesim

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// IncidentKind is a way in which a cluster's etcd was put at risk.
type IncidentKind string

// The kinds of incident.
const (
	QuorumLost    IncidentKind = "etcd lost its quorum"
	EndedAsMember IncidentKind = "a server ended while it was still an etcd member"
	UnsafeRemoval IncidentKind = "etcd refused a removal that would have cost its quorum"
	LeaderRemoved IncidentKind = "etcd's leader was removed without handing over"
	SecondInit    IncidentKind = "a second server ran kubeadm init behind one endpoint"
)

// Incident is something that a careful controller never causes.
type Incident struct {
	Kind IncidentKind
	// Cluster is the cluster's name, and Server the id of the instance concerned.
	Cluster, Server string
}

func (n *Nodes) record(c *cluster, kind IncidentKind, serverID string) {
	n.incidents = append(n.incidents, Incident{Kind: kind, Cluster: c.Name, Server: serverID})
}

// Incidents lists what has happened in this process, whoever caused it. Deleting a cluster also ends its members.
func (n *Nodes) Incidents() []Incident {
	n.catchUp()
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.incidents)
}

// NotJoined says, by instance id, why each running server is not a node.
func (n *Nodes) NotJoined() map[string]string {
	n.catchUp()
	n.mu.Lock()
	defer n.mu.Unlock()
	reasons := map[string]string{}
	for id, s := range n.state.Servers {
		if s.problem != nil {
			reasons[id] = s.problem.Error()
		}
	}
	return reasons
}

// Members returns the node names of a cluster's etcd members, in the order they joined, and that of the leader.
func (n *Nodes) Members(clusterName string) (members []string, leader string, err error) {
	err = n.onCluster(clusterName, func(c *cluster) (bool, error) {
		for _, m := range c.Etcd.Members {
			members = append(members, m.Name)
			if m.ID == c.Etcd.Leader {
				leader = m.Name
			}
		}
		return false, nil
	})
	return members, leader, err
}

// API returns a client of the named cluster that needs no credentials, network or quorum.
func (n *Nodes) API(clusterName string) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(&rest.Config{
		Host: "http://sandbox.invalid", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"},
		Transport: insider{nodes: n, clusterName: clusterName},
	})
}

type insider struct {
	nodes       *Nodes
	clusterName string
}

func (i insider) RoundTrip(request *http.Request) (*http.Response, error) {
	return i.nodes.roundTrip(request, func(_ context.Context, use func(*cluster) (bool, error)) error {
		return i.nodes.onCluster(i.clusterName, use)
	})
}

func (n *Nodes) onCluster(name string, use func(*cluster) (changed bool, err error)) (err error) {
	n.catchUp()
	n.locked(func() (changed bool) {
		var named []*cluster
		for _, c := range n.state.Clusters {
			if c.Name == name {
				named = append(named, c)
			}
		}
		if len(named) != 1 {
			err = fmt.Errorf("%d running clusters are named %s", len(named), name)
			return false
		}
		changed, err = use(named[0])
		return changed
	})
	return err
}
