package nodesim

import (
	"context"
	"errors"
	"slices"

	"github.com/bulkhead/bulkhead/internal/workload"
)

// etcdClient calls the member on one server.
type etcdClient struct {
	nodes   *Nodes
	cluster *cluster
	server  *server
}

func (e *etcdClient) read(use func(self *member) error) (err error) {
	e.nodes.locked(func() bool {
		err = e.onMember(use)
		return false
	})
	return err
}

func (e *etcdClient) write(use func(self *member) error) (err error) {
	// The order of a membership change and a server's end is the point of this simulation, so no lag is allowed.
	e.nodes.catchUp()
	e.nodes.locked(func() bool {
		err = e.onMember(e.withQuorum(use))
		return err == nil
	})
	return err
}

func (e *etcdClient) onMember(use func(self *member) error) error {
	self := e.cluster.Etcd.memberOn(e.server.ID)
	if self == nil || !e.nodes.isUp(self) {
		return errors.New("the member closed the connection")
	}
	return use(self)
}

func (e *etcdClient) withQuorum(use func(self *member) error) func(*member) error {
	return func(self *member) error {
		if !self.votes() {
			return errors.New("etcdserver: rpc not supported for learner")
		}
		if !e.nodes.hasQuorum(e.cluster) {
			return errNoQuorum
		}
		return use(self)
	}
}

func (e *etcdClient) Status(context.Context) (id, leader uint64, err error) {
	err = e.read(func(self *member) error {
		id, leader = self.ID, e.cluster.Etcd.Leader
		return nil
	})
	return id, leader, err
}

func (e *etcdClient) Read(context.Context) error {
	return e.read(e.withQuorum(func(*member) error { return nil }))
}

func (e *etcdClient) Members(context.Context) (members []workload.EtcdMember, err error) {
	err = e.read(func(*member) error {
		for _, m := range e.cluster.Etcd.Members {
			members = append(members, workload.EtcdMember{ID: m.ID, Name: m.Name, Learner: !m.votes()})
		}
		return nil
	})
	return members, err
}

func (e *etcdClient) Alarms(context.Context) (map[uint64][]string, error) {
	alarms := map[uint64][]string{}
	return alarms, e.read(e.withQuorum(func(*member) error {
		for _, m := range e.cluster.Etcd.Members {
			alarms[m.ID] = slices.Clone(m.Alarms)
		}
		return nil
	}))
}

func (e *etcdClient) MoveLeader(_ context.Context, successor uint64) error {
	return e.write(func(self *member) error {
		state := &e.cluster.Etcd
		if self.ID != state.Leader {
			return errors.New("etcdserver: not leader")
		}
		if state.find(func(m *member) bool { return m.ID == successor && m.votes() && e.nodes.isUp(m) }) == nil {
			return errors.New("etcdserver: bad leader transferee")
		}
		state.Leader = successor
		return nil
	})
}

func (e *etcdClient) RemoveMember(_ context.Context, id uint64) error {
	return e.write(func(*member) error { return e.nodes.removeMember(e.cluster, id) })
}

func (e *etcdClient) Close() error { return nil }
