// Package kubeadmrules holds the defaults and checks of the kubeadm bootstrap and control-plane kinds.
package kubeadmrules

import (
	"context"

	"k8s.io/apimachinery/pkg/util/validation/field"
	bootstrapv1 "sigs.k8s.io/cluster-api/api/bootstrap/kubeadm/v1beta2"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"

	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

var (
	specPath     = field.NewPath("spec")
	templatePath = specPath.Child("template")
)

// Kinds returns the rules of each kind.
func Kinds(catalog rules.Catalog) []rules.Kind {
	return []rules.Kind{
		{
			Object: &bootstrapv1.KubeadmConfig{}, AddToScheme: bootstrapv1.AddToScheme, Fields: configFields("spec"),
			Validate: rules.Validator(func(config, _ *bootstrapv1.KubeadmConfig, found *rules.Findings) {
				checkConfig(specPath, &config.Spec, found)
			}),
			Relate: rules.Relater(catalog, func(ctx context.Context, near rules.Neighbours, config *bootstrapv1.KubeadmConfig) error {
				return relateConfig(ctx, near, specPath, &config.Spec)
			}),
		},
		{
			Object: &bootstrapv1.KubeadmConfigTemplate{}, Fields: configTemplateFields,
			Validate: rules.Validator(func(template, _ *bootstrapv1.KubeadmConfigTemplate, found *rules.Findings) {
				found.Metadata(templatePath.Child("metadata"), template.Spec.Template.ObjectMeta)
				checkConfig(templatePath.Child("spec"), &template.Spec.Template.Spec, found)
			}),
			Relate: rules.Relater(catalog, func(ctx context.Context, near rules.Neighbours, template *bootstrapv1.KubeadmConfigTemplate) error {
				return relateConfig(ctx, near, templatePath.Child("spec"), &template.Spec.Template.Spec)
			}),
		},
		{
			Object: &controlplanev1.KubeadmControlPlane{}, AddToScheme: controlplanev1.AddToScheme, Fields: controlPlaneFields,
			Carry: rules.Carrier(carryControlPlane), Default: rules.Defaulter(defaultControlPlane),
			Validate: rules.Validator(validateControlPlane), Relate: rules.Relater(catalog, relateControlPlane),
		},
		{Object: &controlplanev1.KubeadmControlPlaneTemplate{}, Fields: controlPlaneTemplateFields, Validate: rules.Validator(validateControlPlaneTemplate)},
	}
}
