// Package blueprint turns a group's templates into machines. It stamps them out, keeps what can
// change in place in step, and says which settings a machine must be replaced to get.
package blueprint

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const kubeadmConfigKind = "KubeadmConfig"

// ErrNoTemplate is in the error of a Resolve that found a template missing.
var ErrNoTemplate = errors.New("does not exist; apply it, or refer to another template")

// Group is what an owner asks of its machines.
type Group struct {
	// Owner is a MachineSet, a MachineDeployment or a control plane.
	Owner client.Object
	// Template has the Machines' metadata and spec. Its references name templates.
	Template clusterv1.MachineTemplateSpec
	// Naming is the owner's machineNaming.template, or empty.
	Naming string
	// Kubeadm is the bootstrap spec of an owner that holds one itself, in place of Template's.
	Kubeadm *bootstrapv1.KubeadmConfigSpec
	// Trim, if set, clears the parts of the bootstrap spec whose change replaces no machine.
	Trim func(*bootstrapv1.KubeadmConfigSpec)
	// Tailor, if set, adapts the bootstrap spec to one machine as its KubeadmConfig is made.
	Tailor func(*clusterv1.Machine, *bootstrapv1.KubeadmConfigSpec)
}

// Blueprint is a group with its templates read.
type Blueprint struct {
	Group

	catalog        contract.Catalog
	kinds          contract.Kinds
	ownerKind      string
	infrastructure infrastructureTemplate
	// bootstrap is nil for machines that boot from a ready-made Secret.
	bootstrap *bootstrapv1.KubeadmConfigTemplateResource
	settings  Settings
}

type infrastructureTemplate struct {
	Metadata clusterv1.ObjectMeta `json:"metadata"`
	Spec     map[string]any       `json:"spec"`
}

// Resolve reads a group's templates. Every fault in them is a permanent error.
func Resolve(ctx context.Context, reader client.Reader, catalog contract.Catalog, group Group) (*Blueprint, error) {
	owner, err := apiutil.GVKForObject(group.Owner, catalog.Scheme)
	if err != nil {
		return nil, err
	}
	b := &Blueprint{Group: group, catalog: catalog, ownerKind: owner.Kind}
	if err := errors.Join(b.readInfrastructure(ctx, reader), b.readBootstrap(ctx, reader)); err != nil {
		return nil, err
	}
	if b.settings, err = b.effectiveSettings(); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Blueprint) readInfrastructure(ctx context.Context, reader client.Reader) error {
	ref := b.Template.Spec.InfrastructureRef
	kinds, known := b.catalog.For(ref.Kind)
	if !known || ref.Kind != kinds.Machine.Kind+clusterv1.TemplateSuffix {
		return fault.Permanentf("infrastructureRef names the kind %q; refer to a machine template, such as an AWSMachineTemplate", ref.Kind)
	}
	b.kinds = kinds
	template, err := b.readTemplate(ctx, reader, ref)
	if err != nil {
		return err
	}
	var content struct {
		Spec struct {
			Template infrastructureTemplate `json:"template"`
		} `json:"spec"`
	}
	if err := recode(template, &content); err != nil {
		return fmt.Errorf("read %s/%s: %w", ref.Kind, ref.Name, err)
	}
	b.infrastructure = content.Spec.Template
	return nil
}

func (b *Blueprint) readBootstrap(ctx context.Context, reader client.Reader) error {
	source := b.Template.Spec.Bootstrap
	switch {
	case b.Kubeadm != nil:
		b.bootstrap = &bootstrapv1.KubeadmConfigTemplateResource{Spec: *b.Kubeadm.DeepCopy()}
	case source.ConfigRef.IsDefined():
		if source.ConfigRef.Kind != kubeadmConfigKind+clusterv1.TemplateSuffix {
			return fault.Permanentf("bootstrap.configRef names the kind %q; refer to a KubeadmConfigTemplate, or set bootstrap.dataSecretName", source.ConfigRef.Kind)
		}
		obj, err := b.readTemplate(ctx, reader, source.ConfigRef)
		if err != nil {
			return err
		}
		template, ok := obj.(*bootstrapv1.KubeadmConfigTemplate)
		if !ok {
			return fault.Permanentf("bootstrap.configRef names the group %q; use %s", source.ConfigRef.APIGroup, bootstrapv1.GroupVersion.Group)
		}
		b.bootstrap = &template.Spec.Template
	case source.DataSecretName == nil:
		return fault.Permanentf("the machines have nothing to boot from; set bootstrap.configRef or bootstrap.dataSecretName")
	}
	return nil
}

func (b *Blueprint) readTemplate(ctx context.Context, reader client.Reader, ref clusterv1.ContractVersionedObjectReference) (runtime.Object, error) {
	template, err := b.catalog.Get(ctx, reader, b.Owner.GetNamespace(), ref)
	if apierrors.IsNotFound(err) {
		return nil, fault.Permanentf("%s/%s %w", ref.Kind, ref.Name, ErrNoTemplate)
	}
	return template, err
}
