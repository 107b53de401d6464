// Package engine wires the core controllers to the providers, on real or simulated clouds.
package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/chart"
	awscloud "github.com/bulkhead/bulkhead/internal/cloud/aws"
	openstackcloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/addons"
	"github.com/bulkhead/bulkhead/internal/controller/bootstrap"
	"github.com/bulkhead/bulkhead/internal/controller/charts"
	"github.com/bulkhead/bulkhead/internal/controller/cluster"
	"github.com/bulkhead/bulkhead/internal/controller/controlplane"
	"github.com/bulkhead/bulkhead/internal/controller/deployment"
	"github.com/bulkhead/bulkhead/internal/controller/health"
	"github.com/bulkhead/bulkhead/internal/controller/machine"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/controller/pool"
	"github.com/bulkhead/bulkhead/internal/controller/topology"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/kops/expand"
	"github.com/bulkhead/bulkhead/internal/manifest"
	awsprovider "github.com/bulkhead/bulkhead/internal/provider/aws"
	"github.com/bulkhead/bulkhead/internal/provider/aws/inventory"
	awspool "github.com/bulkhead/bulkhead/internal/provider/aws/pool"
	openstackprovider "github.com/bulkhead/bulkhead/internal/provider/openstack"
	"github.com/bulkhead/bulkhead/internal/sandbox"
	"github.com/bulkhead/bulkhead/internal/template"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// Catalog returns the kinds of every provider.
func Catalog() contract.Catalog {
	return contract.Catalog{Scheme: manifest.Scheme(), Providers: []contract.Kinds{awsprovider.Kinds(), openstackprovider.Kinds()}}
}

// Clouds is one process's connections to everything outside the store, with their caches and budgets.
type Clouds struct {
	AWS       *awscloud.Connector
	OpenStack *openstackcloud.Connector
	dial      workload.Dialer
	runChart  chart.Runner
	// Stock, if set, is shown each of the providers' objects before the cloud hears of it.
	Stock func(context.Context, client.Reader, ...client.Object)
	// Tend, if set, should run for as long as the controllers do.
	Tend func(context.Context)
}

// RealClouds finds credentials and endpoints in the standard places.
func RealClouds() *Clouds {
	return &Clouds{AWS: awscloud.NewConnector(nil), OpenStack: openstackcloud.NewConnector(nil), runChart: chart.RunInChild}
}

// SimulatedClouds connects the same clients to a sandbox.
func SimulatedClouds(s *sandbox.Sandbox) *Clouds {
	return &Clouds{
		AWS: awscloud.NewConnector(s.AWS.Config), OpenStack: openstackcloud.NewConnector(s.OpenStack),
		dial: s.Nodes.Dial, runChart: s.Charts.Run, Stock: s.StockFrom, Tend: s.SaveBehind,
	}
}

func (c *Clouds) providers() []contract.Provider {
	return []contract.Provider{awsprovider.New(c.AWS), openstackprovider.New(c.OpenStack)}
}

// OfflinePlanner returns a planner for questions that need no cloud.
func OfflinePlanner() preview.Planner {
	return preview.Planner{Catalog: Catalog(), Renderer: template.NewRenderer()}
}

// Planner returns a planner that reads these clouds.
func (c *Clouds) Planner() preview.Planner {
	planner := OfflinePlanner()
	planner.Providers, planner.Prepare = c.providers(), c.Stock
	return planner
}

// Controllers returns every controller that clusters need.
func (c *Clouds) Controllers(env guard.Env) []guard.Controller {
	catalog, workloads, renderer := Catalog(), workload.NewClusters(env.Client, c.dial), template.NewRenderer()
	controllers := slices.Concat([]guard.Controller{
		cluster.New(env, catalog, workloads),
		controlplane.New(env, catalog, workloads),
		deployment.New(env, catalog),
		machineset.New(env, catalog),
		machine.New(env, catalog, workloads),
		bootstrap.New(env, workloads),
		health.New(env, workloads),
		pool.New(env, catalog, workloads),
		c.stocking(env, awspool.New(env, c.AWS, workloads)),
	}, addons.New(env, workloads), charts.New(env, catalog, renderer, c.runChart), topology.New(env, catalog, renderer), expand.New(env, catalog))
	for _, provider := range c.providers() {
		for _, controller := range provider.Controllers(env) {
			controllers = append(controllers, c.stocking(env, controller))
		}
	}
	return controllers
}

// Inventory returns the controllers that publish facts about EKS clusters.
func (c *Clouds) Inventory(env guard.Env, period time.Duration) []guard.Controller {
	return []guard.Controller{c.stocking(env, inventory.New(env, c.AWS, period))}
}

// stocking covers objects that arrive by kubectl or from a class, which no command has seen.
func (c *Clouds) stocking(env guard.Env, controller guard.Controller) guard.Controller {
	if c.Stock == nil {
		return controller
	}
	reconcile := controller.Reconcile
	controller.Reconcile = func(ctx context.Context, key types.NamespacedName) time.Duration {
		obj, _ := controller.Kind.DeepCopyObject().(client.Object)
		if env.Client.Get(ctx, key, obj) == nil && obj.GetDeletionTimestamp().IsZero() {
			c.Stock(ctx, env.Client, obj)
		}
		return reconcile(ctx, key)
	}
	return controller
}
