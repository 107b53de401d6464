// Package core tests the Cluster, Machine, MachineSet and MachineDeployment controllers together. Their
// providers are the least that the contract allows, which makes a crash at every write cheap to try.
package core

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/bulkhead/bulkhead/api/aws/v1beta2"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/controller/census"
	"github.com/bulkhead/bulkhead/internal/controller/cluster"
	"github.com/bulkhead/bulkhead/internal/controller/deployment"
	"github.com/bulkhead/bulkhead/internal/controller/health"
	"github.com/bulkhead/bulkhead/internal/controller/machine"
	"github.com/bulkhead/bulkhead/internal/controller/machineset"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/guard/guardtest"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/workload"
)

const (
	// refusedType never launches, and doomedType is lost as soon as it does.
	refusedType, doomedType = "x1.refused", "x1.doomed"
	bootTime                = 20 * time.Second
)

var catalog = contract.Catalog{Scheme: manifest.Scheme(), Providers: []contract.Kinds{{
	Cluster: awsv1.GroupVersion.WithKind("AWSCluster"), Machine: awsv1.GroupVersion.WithKind("AWSMachine"), InPlace: []string{"additionalTags"},
}}}

type rig struct {
	*guardtest.Driver
	t          *testing.T
	objects    []client.Object
	cluster    *clusterv1.Cluster
	network    *awsv1.AWSCluster
	template   *awsv1.AWSMachineTemplate
	kubeadm    *bootstrapv1.KubeadmConfigTemplate
	deployment *clusterv1.MachineDeployment

	// instances has the type of each running instance, by machine.
	instances      map[string]string
	launches, peak int
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

// withRig runs a test with the objects of testdata/cluster.yaml read, and not yet stored.
func withRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	text, err := os.ReadFile("testdata/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	documents, problems := manifest.Read([]manifest.Source{{Name: "cluster.yaml", Data: text}}, "default")
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	synctest.Test(t, func(t *testing.T) {
		all := manifest.Objects(documents)
		r := &rig{
			t: t, objects: all, instances: map[string]string{}, cluster: all[0].(*clusterv1.Cluster), network: all[1].(*awsv1.AWSCluster),
			template: all[2].(*awsv1.AWSMachineTemplate), kubeadm: all[3].(*bootstrapv1.KubeadmConfigTemplate), deployment: all[4].(*clusterv1.MachineDeployment),
		}
		r.Driver = guardtest.Start(t, guardtest.Options{Scheme: catalog.Scheme, Controllers: r.controllers, Admit: admit})
		test(t, r)
	})
}

// withCluster runs a test on a cluster that has come to rest.
func withCluster(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	withRig(t, func(t *testing.T, r *rig) {
		r.Create(r.objects...)
		r.Settle()
		test(t, r)
	})
}

func admit(obj, old client.Object) error {
	if old == nil {
		manifest.Default(obj)
	} else {
		manifest.DefaultUpdate(obj, old)
	}
	return nil
}

func (r *rig) controllers(env guard.Env) []guard.Controller {
	workloads := workload.NewClusters(env.Client, nil)
	return []guard.Controller{
		cluster.New(env, catalog, workloads), deployment.New(env, catalog), machineset.New(env, catalog),
		machine.New(env, catalog, workloads), health.New(env, workloads),
		r.networks(env), r.servers(env), bootstrapper(env),
	}
}

func (r *rig) networks(env guard.Env) guard.Controller {
	return guard.Wrap(env, &awsv1.AWSCluster{}, guard.Reconciler[*awsv1.AWSCluster]{
		Finalizer: "test/network",
		Reconcile: func(_ context.Context, pass *guard.Pass[*awsv1.AWSCluster]) error {
			if network := pass.Object; pass.Cluster != nil {
				network.Status.Ready, network.Spec.ControlPlaneEndpoint.Host, network.Spec.ControlPlaneEndpoint.Port = true, "api.test", 6443
				guard.SetCondition(network, clusterv1.ReadyCondition, true, "Ready", "")
			}
			return nil
		},
		Finalize: func(context.Context, *guard.Pass[*awsv1.AWSCluster]) (bool, error) {
			if len(r.instances) > 0 {
				r.t.Errorf("the network was deleted under %v", r.instances)
			}
			return true, nil
		},
	})
}

func (r *rig) servers(env guard.Env) guard.Controller {
	return guard.Wrap(env, &awsv1.AWSMachine{}, guard.Reconciler[*awsv1.AWSMachine]{
		Finalizer: "test/server",
		Reconcile: func(_ context.Context, pass *guard.Pass[*awsv1.AWSMachine]) error {
			server := pass.Object
			if server.Spec.InstanceType == refusedType {
				return fault.Permanentf("the cloud has no %s", refusedType)
			}
			if _, running := r.instances[server.Name]; !running && server.Spec.ProviderID == "" {
				r.instances[server.Name] = server.Spec.InstanceType
				r.launches, r.peak = r.launches+1, max(r.peak, len(r.instances))
			}
			server.Spec.ProviderID = "aws:///zone/" + server.Name
			if wait := bootTime - time.Since(server.CreationTimestamp.Time); wait > 0 {
				pass.AgainAfter(wait)
			} else if server.Spec.InstanceType == doomedType {
				server.Status.FailureMessage = "the instance ended at once"
			} else {
				server.Status.Ready = true
				guard.SetCondition(server, clusterv1.ReadyCondition, true, "Ready", "")
			}
			return nil
		},
		Finalize: func(_ context.Context, pass *guard.Pass[*awsv1.AWSMachine]) (bool, error) {
			delete(r.instances, pass.Object.Name)
			return true, nil
		},
	})
}

func bootstrapper(env guard.Env) guard.Controller {
	return guard.Wrap(env, &bootstrapv1.KubeadmConfig{}, guard.Reconciler[*bootstrapv1.KubeadmConfig]{
		Reconcile: func(ctx context.Context, pass *guard.Pass[*bootstrapv1.KubeadmConfig]) error {
			config, data := pass.Object, &corev1.Secret{ObjectMeta: named(pass.Object.Name)}
			if config.Status.DataSecretName != "" {
				return nil
			}
			data.Labels = config.Labels
			data.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(config, bootstrapv1.GroupVersion.WithKind("KubeadmConfig"))}
			if err := client.IgnoreAlreadyExists(env.Client.Create(ctx, data)); err != nil {
				return err
			}
			config.Status.DataSecretName, config.Status.Initialization.DataSecretCreated = data.Name, new(true)
			return nil
		},
	})
}

func (r *rig) machines() []*clusterv1.Machine { return guardtest.All(r.Driver, &clusterv1.Machine{}) }

func (r *rig) setType(instanceType string) {
	r.Edit(r.template, func() { r.template.Spec.Template.Spec.InstanceType = instanceType })
}

func (r *rig) scale(replicas int32) {
	r.Edit(r.deployment, func() { r.deployment.Spec.Replicas = &replicas })
}

// expect settles, and checks the types of the running instances and how many were ever launched.
func (r *rig) expect(launches int, types ...string) {
	r.t.Helper()
	r.Settle()
	var got []string
	for _, instanceType := range r.instances {
		got = append(got, instanceType)
	}
	slices.Sort(got)
	if !slices.Equal(got, types) || r.launches != launches {
		r.t.Fatalf("instances = %v after %d launches, want %v after %d", got, r.launches, types, launches)
	}
}

func (r *rig) expectCondition(obj guard.Conditioned, conditionType string, status metav1.ConditionStatus, text string) {
	r.t.Helper()
	r.Refresh(obj)
	if got := census.Condition(obj, conditionType); got.Status != status || !strings.Contains(got.Message, text) {
		r.t.Errorf("%T: %s = %q (%s), want %q (%s)", obj, conditionType, got.Status, got.Message, status, text)
	}
}

// stored names the objects of the kinds that controllers make or delete.
func (r *rig) stored() (names []string) {
	for _, kind := range []client.Object{
		&clusterv1.Cluster{}, &awsv1.AWSCluster{}, &clusterv1.MachineDeployment{}, &clusterv1.MachineSet{}, &clusterv1.Machine{},
		&clusterv1.MachineHealthCheck{}, &awsv1.AWSMachine{}, &bootstrapv1.KubeadmConfig{}, &corev1.Secret{},
	} {
		for _, obj := range guardtest.All(r.Driver, kind) {
			names = append(names, fmt.Sprintf("%T/%s", obj, obj.GetName()))
		}
	}
	return names
}

const large, small = "t3.large", "t3.small"
