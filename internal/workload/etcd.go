package workload

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const etcdDeadline = 5 * time.Second

// Etcd is the etcd that kubeadm runs on a cluster's control-plane nodes.
type Etcd interface {
	// Members asks every member about itself, and returns them by name. It fails only if none answers.
	Members(ctx context.Context) ([]EtcdMember, error)
	// MoveLeader makes the leader hand over to another member.
	MoveLeader(ctx context.Context, leader, successor EtcdMember) error
	// RemoveMember removes a member through a healthy one. One that is already gone is no error.
	RemoveMember(ctx context.Context, id uint64) error
}

// EtcdMember is one member, as etcd itself sees it.
type EtcdMember struct {
	ID uint64
	// Name is its node's name. It is empty for a member that was added and has never started.
	Name    string
	Learner bool
	Leader  bool
	// Healthy means that it is a voter, has no alarm, and has just served a read that needs a quorum.
	Healthy bool
	// Problem says why it is not healthy.
	Problem string
	// Alarms holds names such as NOSPACE and CORRUPT.
	Alarms []string
}

// EtcdClient calls one member.
type EtcdClient interface {
	// Status returns the member's own id and that of the leader it follows, which is 0 if there is none.
	Status(ctx context.Context) (self, leader uint64, err error)
	// Read makes a read that needs a quorum.
	Read(ctx context.Context) error
	// Members returns what this member knows of each one's ID, Name and Learner.
	Members(ctx context.Context) ([]EtcdMember, error)
	// Alarms returns the names of the raised alarms, by member.
	Alarms(ctx context.Context) (map[uint64][]string, error)
	MoveLeader(ctx context.Context, successor uint64) error
	// RemoveMember succeeds if the member is already gone.
	RemoveMember(ctx context.Context, id uint64) error
	Close() error
}

// Etcd returns the cluster's etcd, reached with a certificate signed by the `<cluster>-etcd` Secret.
func (c *Cluster) Etcd() Etcd { return stackedEtcd{c} }

type stackedEtcd struct{ cluster *Cluster }

// etcdReport is what the member on one node said. Whatever it said before err is kept.
type etcdReport struct {
	node         string
	self, leader uint64
	members      []EtcdMember
	alarms       map[uint64][]string
	err          error
}

func (e stackedEtcd) Members(ctx context.Context) ([]EtcdMember, error) {
	pods, err := e.cluster.api.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "component=etcd,tier=control-plane"})
	if err != nil {
		return nil, fmt.Errorf("list etcd's pods: %w", withoutURL(err))
	}
	credentials, err := e.cluster.etcdCredentials(ctx)
	if err != nil {
		return nil, err
	}
	reports := make([]etcdReport, len(pods.Items))
	var group sync.WaitGroup
	for i, pod := range pods.Items {
		report := &reports[i]
		report.node = pod.Spec.NodeName
		group.Go(func() {
			report.err = fault.Catch(func() error { return e.callWith(ctx, credentials, report.node, report.fill) })
		})
	}
	group.Wait()
	return judgeMembers(reports)
}

func (r *etcdReport) fill(ctx context.Context, member EtcdClient) (err error) {
	if r.self, r.leader, err = member.Status(ctx); err != nil {
		return err
	}
	// The first list serves when there is no quorum. After the read, the member has seen every committed change.
	if r.members, err = member.Members(ctx); err != nil {
		return err
	}
	if err := member.Read(ctx); err != nil {
		return err
	}
	current, err := member.Members(ctx)
	if err != nil {
		return err
	}
	r.members = current
	r.alarms, err = member.Alarms(ctx)
	return err
}

func judgeMembers(reports []etcdReport) ([]EtcdMember, error) {
	best := slices.IndexFunc(reports, func(r etcdReport) bool { return r.err == nil })
	if best < 0 {
		best = slices.IndexFunc(reports, func(r etcdReport) bool { return len(r.members) > 0 })
	}
	if best < 0 {
		if len(reports) == 0 {
			return nil, errors.New("no etcd pod is registered")
		}
		return nil, fmt.Errorf("no etcd member answers: node %s: %w", reports[0].node, reports[0].err)
	}
	view := reports[best]
	members := slices.Clone(view.members)
	for i := range members {
		member := &members[i]
		member.Leader, member.Alarms = member.ID == view.leader, view.alarms[member.ID]
		member.Problem = problemOf(*member, reports)
		member.Healthy = member.Problem == ""
	}
	slices.SortFunc(members, func(a, b EtcdMember) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return members, nil
}

func problemOf(member EtcdMember, reports []etcdReport) string {
	own := slices.IndexFunc(reports, func(r etcdReport) bool { return r.node == member.Name })
	switch {
	case member.Name == "":
		return "it has not started"
	case member.Learner:
		return "it is a learner, still catching up"
	case len(member.Alarms) > 0:
		return "it has raised the alarm " + strings.Join(member.Alarms, " and ")
	case own < 0:
		return "its node has no etcd pod"
	case reports[own].err != nil:
		return reports[own].err.Error()
	case reports[own].self != member.ID:
		return "another member answers on its node"
	default:
		return ""
	}
}

func (e stackedEtcd) MoveLeader(ctx context.Context, leader, successor EtcdMember) error {
	err := e.call(ctx, leader.Name, func(ctx context.Context, member EtcdClient) error { return member.MoveLeader(ctx, successor.ID) })
	if err != nil {
		return fmt.Errorf("move etcd's leadership from %s to %s: %w", leader.Name, successor.Name, err)
	}
	return nil
}

func (e stackedEtcd) RemoveMember(ctx context.Context, id uint64) error {
	members, err := e.Members(ctx)
	if err != nil || !slices.ContainsFunc(members, func(m EtcdMember) bool { return m.ID == id }) {
		return err
	}
	// A member that removes itself stops before it can answer.
	via := slices.IndexFunc(members, func(m EtcdMember) bool { return m.Healthy && m.ID != id })
	if via < 0 {
		return fmt.Errorf("remove etcd member %x: no other member is healthy", id)
	}
	err = e.call(ctx, members[via].Name, func(ctx context.Context, member EtcdClient) error { return member.RemoveMember(ctx, id) })
	// The API server beside that member now hangs, and may be the one that we are connected to.
	e.cluster.link.Reconnect()
	if err != nil {
		return fmt.Errorf("remove etcd member %x: %w", id, err)
	}
	return nil
}

func (e stackedEtcd) call(ctx context.Context, node string, use func(context.Context, EtcdClient) error) error {
	credentials, err := e.cluster.etcdCredentials(ctx)
	if err != nil {
		return err
	}
	return e.callWith(ctx, credentials, node, use)
}

func (e stackedEtcd) callWith(ctx context.Context, credentials *tls.Config, node string, use func(context.Context, EtcdClient) error) error {
	ctx, cancel := context.WithTimeout(ctx, etcdDeadline)
	defer cancel()
	member, err := e.cluster.link.DialEtcd(ctx, node, credentials)
	if err != nil {
		return steady(err)
	}
	defer member.Close()
	return steady(use(ctx, member))
}
