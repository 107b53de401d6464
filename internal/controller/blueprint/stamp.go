package blueprint

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guard"
)

// Create makes one machine. adjust may be nil, and can set what only this machine has, such as
// its failure domain or a hook. The Machine is stored first, so that whatever a crash leaves
// behind has an owner, and Sync completes it.
func (b *Blueprint) Create(ctx context.Context, env guard.Env, adjust func(*clusterv1.Machine)) (*clusterv1.Machine, error) {
	name, err := b.newName()
	if err != nil {
		return nil, err
	}
	machine := b.newMachine(name)
	if err := controllerutil.SetControllerReference(b.Owner, machine, b.catalog.Scheme); err != nil {
		return nil, err
	}
	if adjust != nil {
		adjust(machine)
	}
	if err := create(ctx, env, "Machine", machine); err != nil {
		return nil, err
	}
	return machine, b.complete(ctx, env, machine)
}

func (b *Blueprint) newMachine(name string) *clusterv1.Machine {
	machine := &clusterv1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Owner.GetNamespace(), Name: name, Finalizers: []string{clusterv1.MachineFinalizer}},
		Spec:       *b.Template.Spec.DeepCopy(),
	}
	machine.Spec.ProviderID = ""
	machine.Spec.InfrastructureRef = clusterv1.ContractVersionedObjectReference{APIGroup: b.kinds.Machine.Group, Kind: b.kinds.Machine.Kind, Name: name}
	if b.bootstrap != nil {
		machine.Spec.Bootstrap = clusterv1.Bootstrap{
			ConfigRef: clusterv1.ContractVersionedObjectReference{APIGroup: bootstrapv1.GroupVersion.Group, Kind: kubeadmConfigKind, Name: name},
		}
	}
	b.Update(machine)
	guard.SetAnnotation(machine, SettingsAnnotation, b.settings.String())
	return machine
}

func (b *Blueprint) newInfrastructure(machine *clusterv1.Machine) (client.Object, error) {
	obj, err := b.catalog.New(b.kinds.Machine.GroupKind())
	if err != nil {
		return nil, err
	}
	if err := recode(map[string]any{"spec": b.infrastructure.Spec}, obj); err != nil {
		return nil, fmt.Errorf("make a %s from its template: %w", b.kinds.Machine.Kind, err)
	}
	obj.SetName(machine.Spec.InfrastructureRef.Name)
	b.attach(obj, machine, b.infrastructure.Metadata, b.Template.Spec.InfrastructureRef)
	b.recordInPlace(obj)
	return obj, nil
}

func (b *Blueprint) newConfig(machine *clusterv1.Machine) *bootstrapv1.KubeadmConfig {
	config := &bootstrapv1.KubeadmConfig{Spec: *b.bootstrap.Spec.DeepCopy()}
	config.Name = machine.Spec.Bootstrap.ConfigRef.Name
	if b.Tailor != nil {
		b.Tailor(machine, &config.Spec)
	}
	b.attach(config, machine, b.bootstrap.ObjectMeta, b.Template.Spec.Bootstrap.ConfigRef)
	return config
}

func (b *Blueprint) attach(part client.Object, machine *clusterv1.Machine, own clusterv1.ObjectMeta, template clusterv1.ContractVersionedObjectReference) {
	part.SetNamespace(machine.Namespace)
	part.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(machine, clusterv1.GroupVersion.WithKind("Machine"))})
	Propagate(part, own, b.metadata())
	if template.IsDefined() {
		guard.SetAnnotation(part, clusterv1.TemplateClonedFromNameAnnotation, template.Name)
		guard.SetAnnotation(part, clusterv1.TemplateClonedFromGroupKindAnnotation, template.GroupKind().String())
	}
}

// Launched reports whether a machine has ever had an instance.
func Launched(machine *clusterv1.Machine) bool {
	return machine.Spec.ProviderID != "" || ptr.Deref(machine.Status.Initialization.InfrastructureProvisioned, false)
}

// complete makes the parts that a machine has yet to get.
func (b *Blueprint) complete(ctx context.Context, env guard.Env, machine *clusterv1.Machine) error {
	if _, stamped := Recorded(machine); !stamped || Launched(machine) {
		return nil
	}
	needsInfrastructure, infrastructureErr := b.isMissing(ctx, env, machine, machine.Spec.InfrastructureRef)
	needsConfig, configErr := b.isMissing(ctx, env, machine, machine.Spec.Bootstrap.ConfigRef)
	needsConfig = needsConfig && machine.Spec.Bootstrap.DataSecretName == nil
	if err := errors.Join(infrastructureErr, configErr); err != nil || (!needsInfrastructure && !needsConfig) {
		return err
	}
	if len(b.Changes(machine)) > 0 || (needsConfig && b.bootstrap == nil) {
		// The templates that it was begun from are gone, and nothing has been launched for it.
		return client.IgnoreNotFound(env.Client.Delete(ctx, machine))
	}
	var made []client.Object
	if needsInfrastructure {
		infrastructure, err := b.newInfrastructure(machine)
		if err != nil {
			return err
		}
		if err := create(ctx, env, b.kinds.Machine.Kind, infrastructure); err != nil {
			return err
		}
		made = append(made, infrastructure)
	}
	var err error
	if needsConfig {
		config := b.newConfig(machine)
		if err = create(ctx, env, kubeadmConfigKind, config); err == nil {
			made = append(made, config)
		}
	}
	return errors.Join(err, retractIfDeleted(ctx, env, machine, made))
}

func (b *Blueprint) isMissing(ctx context.Context, env guard.Env, machine *clusterv1.Machine, ref clusterv1.ContractVersionedObjectReference) (bool, error) {
	if !ref.IsDefined() {
		return false, nil
	}
	_, err := b.catalog.Get(ctx, env.Client, machine.Namespace, ref)
	return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
}

// retractIfDeleted covers a Machine whose deletion looked for its parts before they were made.
func retractIfDeleted(ctx context.Context, env guard.Env, machine *clusterv1.Machine, parts []client.Object) error {
	latest := &clusterv1.Machine{}
	err := env.Client.Get(ctx, client.ObjectKeyFromObject(machine), latest)
	if apierrors.IsNotFound(err) {
		err = env.Live.Get(ctx, client.ObjectKeyFromObject(machine), latest)
	}
	if !apierrors.IsNotFound(err) && latest.DeletionTimestamp.IsZero() {
		return err
	}
	var errs []error
	for _, part := range parts {
		errs = append(errs, client.IgnoreNotFound(env.Client.Delete(ctx, part)))
	}
	return errors.Join(errs...)
}

func create(ctx context.Context, env guard.Env, kind string, obj client.Object) error {
	err := env.Client.Create(ctx, obj)
	switch {
	case err == nil:
		return nil
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return fault.Permanentf("the store refused a new %s: %w; correct the template that it is made from", kind, err)
	default:
		return fmt.Errorf("create %s/%s: %w", kind, obj.GetName(), err)
	}
}
