package nodesim

import (
	"errors"
	"hash/fnv"
	"slices"
	"time"
)

var (
	errNoQuorum  = errors.New("etcdserver: no leader")
	errUnhealthy = errors.New("etcdserver: unhealthy cluster")
)

type etcd struct {
	External bool      `json:"external,omitempty"`
	CA       []byte    `json:"ca"`
	Members  []*member `json:"members"`
	Leader   uint64    `json:"leader"`
}

type member struct {
	ID     uint64 `json:"id"`
	Name   string `json:"name"`
	Server string `json:"server"`
	// LearnsUntil is zero for a voter.
	LearnsUntil time.Time `json:"learnsUntil,omitzero"`
	Broken      bool      `json:"broken,omitempty"`
	Alarms      []string  `json:"alarms,omitempty"`
}

func (m *member) votes() bool { return m.LearnsUntil.IsZero() }

func (e *etcd) find(match func(*member) bool) *member {
	if i := slices.IndexFunc(e.Members, match); i >= 0 {
		return e.Members[i]
	}
	return nil
}

func (e *etcd) memberOn(serverID string) *member {
	return e.find(func(m *member) bool { return m.Server == serverID })
}

func (e *etcd) add(s *server, learning time.Duration) {
	hash := fnv.New64a()
	hash.Write([]byte(s.ID))
	added := &member{ID: hash.Sum64(), Name: s.Node, Server: s.ID}
	if len(e.Members) == 0 {
		e.Leader = added.ID
	} else if learning > 0 {
		added.LearnsUntil = time.Now().Add(learning)
	}
	e.Members = append(e.Members, added)
}

func (n *Nodes) isUp(m *member) bool {
	s := n.state.Servers[m.Server]
	return s != nil && !s.Off && !m.Broken
}

func (n *Nodes) hasQuorum(c *cluster) bool { return c.Etcd.External || n.haveQuorum(c.Etcd.Members) }

func (n *Nodes) haveQuorum(members []*member) bool {
	var voters, up int
	for _, m := range members {
		if m.votes() {
			voters++
			if n.isUp(m) {
				up++
			}
		}
	}
	return up > voters/2
}

// mayAddMember applies etcd's own checks: every member is connected, and there is one learner at most.
func (n *Nodes) mayAddMember(c *cluster) error {
	for _, m := range c.Etcd.Members {
		if !m.votes() {
			return errors.New("etcdserver: too many learner members in cluster")
		}
		if !n.isUp(m) {
			return errUnhealthy
		}
	}
	return nil
}

func (n *Nodes) promoteLearners() (changed bool) {
	for _, c := range n.state.Clusters {
		for _, m := range c.Etcd.Members {
			if !m.votes() && !time.Now().Before(m.LearnsUntil) && n.isUp(m) && n.hasQuorum(c) {
				m.LearnsUntil, changed = time.Time{}, true
			}
		}
	}
	return changed
}

func (n *Nodes) notePowerOfMember(c *cluster, s *server) {
	if c.Etcd.memberOn(s.ID) == nil {
		return
	}
	if s.Off {
		n.record(c, EndedAsMember, s.ID)
	}
	n.elect(c, s.ID)
}

// elect settles the leadership after something has happened to the member on a server.
func (n *Nodes) elect(c *cluster, serverID string) {
	e := &c.Etcd
	if !n.hasQuorum(c) {
		if e.Leader != 0 {
			n.record(c, QuorumLost, serverID)
		}
		e.Leader = 0
	} else if e.find(func(m *member) bool { return m.ID == e.Leader && n.isUp(m) }) == nil {
		e.Leader = e.find(func(m *member) bool { return m.votes() && n.isUp(m) }).ID
	}
}

func (n *Nodes) removeMember(c *cluster, id uint64) error {
	leaving := c.Etcd.find(func(m *member) bool { return m.ID == id })
	if leaving == nil {
		return nil
	}
	staying := slices.DeleteFunc(slices.Clone(c.Etcd.Members), func(m *member) bool { return m == leaving })
	if !n.haveQuorum(staying) {
		n.record(c, UnsafeRemoval, leaving.Server)
		return errUnhealthy
	}
	if c.Etcd.Leader == id {
		n.record(c, LeaderRemoved, leaving.Server)
	}
	c.Etcd.Members = staying
	n.elect(c, leaving.Server)
	if s := n.state.Servers[leaving.Server]; s != nil {
		c.refreshNode(s)
	}
	return nil
}
