package controlplane

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/coredns/corefile-migration/migration"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	controlplanev1 "sigs.k8s.io/cluster-api/api/controlplane/kubeadm/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

const kubeProxy, coreDNS = "kube-proxy", "coredns"

// updateAddons keeps kubeadm's two add-ons in step, once every API server is. One that was removed stays so.
func (v *view) updateAddons(ctx context.Context) error {
	version, err := kubeadm.ParseVersion(v.object.Spec.Version)
	if v.remote == nil || err != nil {
		return err
	}
	var errs []error
	if _, skip := v.object.Annotations[controlplanev1.SkipKubeProxyAnnotation]; !skip {
		if err := v.updateKubeProxy(ctx, version); err != nil {
			errs = append(errs, fmt.Errorf("update kube-proxy: %w", err))
		}
	}
	if _, skip := v.object.Annotations[controlplanev1.SkipCoreDNSAnnotation]; !skip {
		if err := v.updateCoreDNS(ctx, version); err != nil {
			errs = append(errs, fmt.Errorf("update CoreDNS: %w", err))
		}
	}
	return errors.Join(errs...)
}

func (v *view) updateKubeProxy(ctx context.Context, version semver.Version) error {
	daemonSets := v.remote.API().AppsV1().DaemonSets(metav1.NamespaceSystem)
	daemonSet, err := daemonSets.Get(ctx, kubeProxy, metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	container := containerNamed(&daemonSet.Spec.Template.Spec, kubeProxy)
	if container == nil {
		return nil
	}
	current := parseImage(container.Image)
	wanted := image{name: current.name, tag: strings.ReplaceAll("v"+version.String(), "+", "_")}
	if repository := v.clusterConfiguration().ImageRepository; repository != "" {
		wanted.name = path.Join(repository, kubeProxy)
	}
	if wanted == current {
		return nil
	}
	container.Image = wanted.String()
	_, err = daemonSets.Update(ctx, daemonSet, metav1.UpdateOptions{})
	return err
}

func (v *view) updateCoreDNS(ctx context.Context, version semver.Version) error {
	deployments := v.remote.API().AppsV1().Deployments(metav1.NamespaceSystem)
	deployment, err := deployments.Get(ctx, coreDNS, metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	container := containerNamed(&deployment.Spec.Template.Spec, coreDNS)
	if container == nil {
		return nil
	}
	current := parseImage(container.Image)
	wanted := current
	wanted.name, wanted.tag = kubeadm.CoreDNSImage(v.clusterConfiguration(), version, current.name, current.tag)
	if wanted == current {
		return nil
	}
	// The image comes last, because it marks the work as done.
	if err := v.migrateCorefile(ctx, current.tag, wanted.tag); err != nil {
		return err
	}
	if err := v.publishConfiguration(ctx, version); err != nil {
		return err
	}
	container.Image = wanted.String()
	_, err = deployments.Update(ctx, deployment, metav1.UpdateOptions{})
	return err
}

// migrateCorefile rewrites what the new version no longer accepts. It leaves alone versions that it has no notes on.
func (v *view) migrateCorefile(ctx context.Context, fromTag, toTag string) error {
	from, fromErr := semver.ParseTolerant(fromTag)
	to, toErr := semver.ParseTolerant(toTag)
	known := migration.ValidVersions()
	if fromErr != nil || toErr != nil || !from.LT(to) || !slices.Contains(known, from.FinalizeVersion()) || !slices.Contains(known, to.FinalizeVersion()) {
		return nil
	}
	configMaps := v.remote.API().CoreV1().ConfigMaps(metav1.NamespaceSystem)
	config, err := configMaps.Get(ctx, coreDNS, metav1.GetOptions{})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	corefile := config.Data["Corefile"]
	migrated, err := migration.Migrate(from.FinalizeVersion(), to.FinalizeVersion(), corefile, false)
	if err != nil {
		return fault.Permanentf("the Corefile cannot be carried from %s to %s: %w; correct it, or annotate this with %s",
			fromTag, toTag, err, controlplanev1.SkipCoreDNSAnnotation)
	}
	if slices.Equal(strings.Fields(migrated), strings.Fields(corefile)) {
		return nil
	}
	config.Data["Corefile"], config.Data["Corefile-backup"] = migrated, corefile
	_, err = configMaps.Update(ctx, config, metav1.UpdateOptions{})
	return err
}

func containerNamed(pod *corev1.PodSpec, name string) *corev1.Container {
	if i := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &pod.Containers[i]
	}
	return nil
}

type image struct{ name, tag string }

// parseImage drops a digest, which would pin the old image under a new tag.
func parseImage(reference string) image {
	reference, _, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndex(reference, ":"); colon > strings.LastIndex(reference, "/") {
		return image{name: reference[:colon], tag: reference[colon+1:]}
	}
	return image{name: reference}
}

func (i image) String() string { return strings.TrimSuffix(i.name+":"+i.tag, ":") }
