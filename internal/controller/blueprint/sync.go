package blueprint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/guard"
)

const (
	// inheritedKeysAnnotation lists the labels and annotations that came from a template, so that they can go with it.
	inheritedKeysAnnotation = "bulkhead.dev/inherited-keys"
	// inheritedFieldsAnnotation has the template's last values for the fields that change in place.
	inheritedFieldsAnnotation = "bulkhead.dev/inherited-fields"
)

type inheritedKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

// Propagate gives obj the labels and annotations of its sources, of which the last wins, and
// removes those that an earlier call gave it and the sources no longer have. It leaves all others.
func Propagate(obj metav1.Object, sources ...clusterv1.ObjectMeta) {
	labels, annotations := map[string]string{}, map[string]string{}
	for _, source := range sources {
		maps.Copy(labels, source.Labels)
		maps.Copy(annotations, source.Annotations)
	}
	for _, own := range []string{SettingsAnnotation, inheritedKeysAnnotation, inheritedFieldsAnnotation} {
		delete(annotations, own)
	}
	var before inheritedKeys
	// An unreadable record costs only the removals.
	_ = utiljson.Unmarshal([]byte(obj.GetAnnotations()[inheritedKeysAnnotation]), &before)
	obj.SetLabels(merged(obj.GetLabels(), before.Labels, labels))
	obj.SetAnnotations(merged(obj.GetAnnotations(), before.Annotations, annotations))
	guard.SetAnnotation(obj, inheritedKeysAnnotation,
		encode(inheritedKeys{Labels: slices.Sorted(maps.Keys(labels)), Annotations: slices.Sorted(maps.Keys(annotations))}))
}

func merged(current map[string]string, inherited []string, wanted map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, current)
	for _, key := range inherited {
		delete(result, key)
	}
	maps.Copy(result, wanted)
	return result
}

func (g Group) metadata() clusterv1.ObjectMeta {
	labels := merged(g.Template.Labels, nil, map[string]string{clusterv1.ClusterNameLabel: g.Template.Spec.ClusterName})
	return clusterv1.ObjectMeta{Labels: labels, Annotations: g.Template.Annotations}
}

// Update changes a Machine in memory to have the group's metadata, timeouts, gates and taints. It needs no template.
// A machine that is being deleted keeps its metadata, so that a hook that has finished does not come back.
func (g Group) Update(machine *clusterv1.Machine) {
	spec := g.Template.Spec.DeepCopy()
	machine.Spec.Deletion = spec.Deletion
	machine.Spec.MinReadySeconds = spec.MinReadySeconds
	machine.Spec.ReadinessGates = spec.ReadinessGates
	machine.Spec.Taints = spec.Taints
	if machine.DeletionTimestamp.IsZero() {
		Propagate(machine, g.metadata())
	}
}

// Sync stores every change that a machine and its parts can take in place, and makes any part that
// a crash left out. Call it on each machine on each pass: it writes nothing if there is nothing to do.
func (b *Blueprint) Sync(ctx context.Context, env guard.Env, machine *clusterv1.Machine) error {
	err := guard.Edit(ctx, env, machine, func(machine *clusterv1.Machine) {
		b.Update(machine)
		if machine.Annotations[SettingsAnnotation] == "" && Launched(machine) {
			guard.SetAnnotation(machine, SettingsAnnotation, b.settingsOf(machine).String())
		}
	})
	if err != nil || !machine.DeletionTimestamp.IsZero() {
		return client.IgnoreNotFound(err)
	}
	return errors.Join(b.complete(ctx, env, machine), b.syncInfrastructure(ctx, env, machine), b.syncConfig(ctx, env, machine))
}

func (b *Blueprint) syncInfrastructure(ctx context.Context, env guard.Env, machine *clusterv1.Machine) error {
	obj, err := b.catalog.Get(ctx, env.Client, machine.Namespace, machine.Spec.InfrastructureRef)
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	before, _ := obj.DeepCopyObject().(client.Object)
	if _, err := b.updateInfrastructure(obj); err != nil {
		return err
	}
	if err := client.IgnoreNotFound(guard.Patch(ctx, env, before, obj)); err != nil {
		return fmt.Errorf("update %s/%s: %w", machine.Spec.InfrastructureRef.Kind, obj.GetName(), err)
	}
	return nil
}

func (b *Blueprint) syncConfig(ctx context.Context, env guard.Env, machine *clusterv1.Machine) error {
	if b.bootstrap == nil || !machine.Spec.Bootstrap.ConfigRef.IsDefined() {
		return nil
	}
	config, err := b.catalog.Get(ctx, env.Client, machine.Namespace, machine.Spec.Bootstrap.ConfigRef)
	if err == nil {
		err = guard.Edit(ctx, env, config, func(config client.Object) { Propagate(config, b.bootstrap.ObjectMeta, b.metadata()) })
	}
	return client.IgnoreNotFound(err)
}

// updateInfrastructure changes obj in memory and names the fields whose meaning it changed. A field is
// set only when the template's value for it has moved, so an edit made on one machine lasts until then.
func (b *Blueprint) updateInfrastructure(obj client.Object) ([]string, error) {
	if obj.GetObjectKind().GroupVersionKind().Kind != b.kinds.Machine.Kind || !obj.GetDeletionTimestamp().IsZero() {
		return nil, nil
	}
	Propagate(obj, b.infrastructure.Metadata, b.metadata())
	var last map[string]any
	if err := utiljson.Unmarshal([]byte(obj.GetAnnotations()[inheritedFieldsAnnotation]), &last); err != nil {
		// With no record, what the machine has counts as its own edit.
		last = b.infrastructure.Spec
	}
	b.recordInPlace(obj)
	was, wanted := b.effective(last), b.effective(b.infrastructure.Spec)
	moved := slices.DeleteFunc(slices.Clone(b.kinds.InPlace), func(name string) bool { return encode(was[name]) == encode(wanted[name]) })
	if len(moved) == 0 {
		return nil, nil
	}
	var content map[string]any
	if err := recode(obj, &content); err != nil {
		return nil, err
	}
	own, _ := content["spec"].(map[string]any)
	has, spec := b.effective(own), map[string]any{}
	maps.Copy(spec, own)
	moved = slices.DeleteFunc(moved, func(name string) bool { return encode(has[name]) == encode(wanted[name]) })
	for _, name := range moved {
		spec[name] = b.infrastructure.Spec[name]
	}
	content["spec"] = spec
	return moved, overwrite(content, obj)
}

func (b *Blueprint) recordInPlace(obj client.Object) {
	values := map[string]any{}
	for _, name := range b.kinds.InPlace {
		if value := b.infrastructure.Spec[name]; value != nil {
			values[name] = value
		}
	}
	guard.SetAnnotation(obj, inheritedFieldsAnnotation, encode(values))
}
