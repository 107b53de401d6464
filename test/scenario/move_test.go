package scenario

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/engine/transfer"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/sandbox/awssim"
	"github.com/bulkhead/bulkhead/test/world"
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, store client.Reader) []client.Object {
	all, err := preview.Snapshot(t.Context(), store, engine.Catalog())
	succeed(t, err)
	return all.Objects()
}

// otherStore has no controllers. Each of its writes first asks allow.
func otherStore(allow func() error, objects ...client.Object) client.Client {
	var withStatus []client.Object
	for _, kind := range manifest.Kinds() {
		if obj, _ := engine.Catalog().New(kind.GroupKind()); kind.Group != "" {
			withStatus = append(withStatus, obj)
		}
	}
	guarded := func(write func() error) error {
		if err := allow(); err != nil {
			return err
		}
		return write()
	}
	return fake.NewClientBuilder().WithScheme(manifest.Scheme()).WithStatusSubresource(withStatus...).WithObjects(objects...).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.CreateOption) error {
			obj.SetUID(uuid.NewUUID())
			return guarded(func() error { return c.Create(ctx, obj, options...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.UpdateOption) error {
			return guarded(func() error { return c.Update(ctx, obj, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, obj client.Object, patch client.Patch, options ...client.PatchOption) error {
			return guarded(func() error { return c.Patch(ctx, obj, patch, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, obj client.Object, options ...client.DeleteOption) error {
			return guarded(func() error { return c.Delete(ctx, obj, options...) })
		},
	}).Build()
}

func always() error { return nil }

// runMove does what the command does.
func runMove(ctx context.Context, move transfer.Move) error {
	if swept, err := move.Source.Sweep(ctx); swept > 0 || err != nil {
		return err
	}
	return move.Run(ctx)
}

func TestMoveResumesAfterACrashAtAnyWrite(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Apply(stackCluster(stackFull), stackMachine("one", ""))
		w.Settle()
		original := contents(t, w.Client)
		isLive := func(store client.Client) bool {
			cluster := world.Cluster("lab")
			return store.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster) == nil && guard.PauseReason(cluster, cluster) == ""
		}
		for crashAt := int64(1); ; crashAt++ {
			var writes atomic.Int64
			crashing := true
			allow := func() error {
				if crashing && writes.Add(1) >= crashAt {
					return errors.New("crashed")
				}
				return nil
			}
			source, target := otherStore(allow, contents(t, w.Client)...), otherStore(allow)
			move := transfer.Move{Source: transfer.Store{Client: source}, Target: transfer.Store{Client: target}}
			err := runMove(t.Context(), move)
			if isLive(source) && isLive(target) {
				t.Fatalf("after a crash at write %d, both stores run the cluster", crashAt)
			}
			if crashing = false; err != nil {
				succeed(t, runMove(t.Context(), move))
			}
			left := slices.DeleteFunc(contents(t, source), func(obj client.Object) bool { return len(obj.GetFinalizers()) == 0 })
			if arrived := contents(t, target); !isLive(target) || len(arrived) != len(original) || len(left) > 0 {
				t.Fatalf("after a crash at write %d, %d of %d objects arrived, and %d stayed", crashAt, len(arrived), len(original), len(left))
			}
			if err == nil {
				if crashAt < 10 {
					t.Fatalf("the move made only %d writes", crashAt-1)
				}
				return
			}
		}
	})
}

// handOver leaves a world's cluster as Cluster API would have built it, and takes it over again.
func handOver(t *testing.T, w *world.World, forgetInCloud func()) {
	upstream := otherStore(always)
	succeed(t, runMove(t.Context(), transfer.Move{Source: transfer.Store{Client: w.Client}, Target: transfer.Store{Client: upstream}}))
	objects := contents(t, upstream)
	for _, obj := range objects {
		maps.DeleteFunc(obj.GetAnnotations(), func(key, _ string) bool {
			return strings.HasPrefix(key, "bulkhead.dev/") && key != guard.FirstUIDAnnotation
		})
	}
	for _, obj := range objects {
		// Cluster API writes the ids of what it made into the spec.
		if c, ok := obj.(*awsv1.AWSCluster); ok {
			c.Spec.Network.VPC.ID = c.Status.Network.VPCID
			for _, s := range c.Status.Network.Subnets {
				c.Spec.Network.Subnets = append(c.Spec.Network.Subnets, awsv1.SubnetSpec{
					ID: s.ID, ResourceID: s.ResourceID, AvailabilityZone: s.AvailabilityZone, CidrBlock: s.CidrBlock, IsPublic: s.IsPublic,
				})
			}
		}
	}
	for _, definition := range manifest.CRDs() {
		objects = append(objects, definition)
	}
	forgetInCloud()
	w.Crash()
	succeed(t, runMove(t.Context(), transfer.Move{
		Source: transfer.Store{Client: otherStore(always, objects...), Upstream: true, Shared: true}, Target: transfer.Store{Client: w.Client},
		Adopter: engine.SimulatedClouds(w.Sandbox).Adopt,
	}))
	w.Advance(15 * time.Minute)
}

func machineNames(w *world.World, cluster string) (names []string) {
	for _, member := range w.Inspect(cluster).Members() {
		names = append(names, member.Name+" "+member.Spec.ProviderID)
	}
	return names
}

// disown renames Bulkhead's marks in a saved cloud, which leaves the names and tags that Cluster API also gives.
func disown(t *testing.T, save func() ([]byte, error), restore func([]byte) error) {
	saved, err := save()
	succeed(t, err)
	marks := regexp.MustCompile(`bulkhead([.:/-])`)
	if !marks.Match(saved) {
		t.Fatal("the cloud has no marks to remove")
	}
	// Cluster API has Nova delete a server's volumes with it.
	saved = bytes.ReplaceAll(saved, []byte(`"delete_on_termination":false`), []byte(`"delete_on_termination":true`))
	succeed(t, restore(marks.ReplaceAll(saved, []byte("stranger$1"))))
}

func TestTakeOverOnAWS(t *testing.T) {
	world.Run(t, func(t *testing.T, w *world.World) {
		w.Apply("../../examples/aws")
		w.Advance(10 * time.Minute)
		before := machineNames(w, "demo")
		handOver(t, w, func() {
			disown(t, w.AWS.Snapshot, w.AWS.Restore)
			w.AWS.ResetCalls()
		})
		w.RequireReady("demo")
		writes := slices.DeleteFunc(w.AWS.Writes(), func(call awssim.Call) bool { return strings.HasSuffix(call.String(), "Tags") })
		if after := machineNames(w, "demo"); !slices.Equal(before, after) || len(writes) > 0 || len(w.AWS.Writes()) == 0 {
			t.Errorf("machines %v became %v, with these writes besides tags: %v", before, after, writes)
		}
		deleteAndWantNothingLeft(t, w, "demo")
	})
}

func TestTakeOverOnOpenStack(t *testing.T) {
	runStack(t, func(t *testing.T, s stack) {
		s.Apply("../../examples/openstack")
		s.Advance(10 * time.Minute)
		name := guardtest.All(s.Driver, &clusterv1.Cluster{})[0].Name
		before, resources := machineNames(s.World, name), s.OpenStack.Leftovers()
		var earlier map[string]int
		handOver(t, s.World, func() {
			disown(t, s.OpenStack.Snapshot, s.OpenStack.Restore)
			earlier = s.OpenStack.Calls()
		})
		s.RequireReady(name)
		if after := machineNames(s.World, name); !slices.Equal(before, after) || len(resources) != len(s.OpenStack.Leftovers()) {
			t.Errorf("machines %v became %v, and resources %v became %v", before, after, resources, s.OpenStack.Leftovers())
		}
		for call, count := range s.OpenStack.Calls() {
			// A server's and a balancer's marks are set by an update of the resource itself.
			marks := strings.Contains(call, "tags") || call == "PUT servers" || call == "PUT loadbalancers"
			if count > earlier[call] && !strings.HasPrefix(call, "GET ") && !strings.HasSuffix(call, " tokens") && !marks {
				t.Errorf("a write besides tags: %s", call)
			}
		}
		s.Delete(name)
		if s.Advance(15 * time.Minute); len(s.OpenStack.Leftovers()) > 0 {
			t.Errorf("left behind: %v", s.OpenStack.Leftovers())
		}
	})
}
