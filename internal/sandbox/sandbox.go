// Package sandbox joins the simulated clouds and the nodes that boot in them, and keeps their state between commands.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/internal/sandbox/nodesim"
	"github.com/bulkhead/bulkhead/internal/sandbox/openstacksim"
	"github.com/bulkhead/bulkhead/internal/sandbox/sim"
)

// Sandbox is one simulated world.
type Sandbox struct {
	Charts    Charts
	AWS       *awssim.Cloud
	OpenStack *openstacksim.Cloud
	Nodes     *nodesim.Nodes
	savers    []*saver
}

// New returns an empty sandbox.
func New() *Sandbox {
	s := &Sandbox{AWS: awssim.New(), OpenStack: openstacksim.New()}
	s.Nodes = nodesim.New(s.AWS, s.OpenStack)
	return s
}

// Stock supplies the images, key pairs, networks and the like that the objects name.
func (s *Sandbox) Stock(objects ...client.Object) {
	s.AWS.Stock(objects...)
	s.OpenStack.Stock(objects...)
}

func (s *Sandbox) files() map[string]sim.Persistent {
	return map[string]sim.Persistent{"aws.json": s.AWS, "openstack.json": s.OpenStack, "nodes.json": s.Nodes}
}

// Load restores whatever state was saved in a folder.
func (s *Sandbox) Load(dir string) error {
	for name, part := range s.files() {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = part.Restore(data)
		}
		if err != nil {
			return fmt.Errorf("load the sandbox's %s: %w", name, err)
		}
	}
	return nil
}
