// Package install puts Bulkhead into a Kubernetes cluster.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/kube"
	"github.com/bulkhead/bulkhead/internal/kube/webhook"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

const (
	fieldOwner     = client.FieldOwner("bulkhead-install")
	establishLimit = 3 * time.Minute
)

type definition = apiextensionsv1.CustomResourceDefinition

// Options says where the replicas run. Exactly one of Image and WebhookURL is set.
type Options struct {
	// Image is run by a Deployment for each shard.
	Image string
	// WebhookURL is where the API server reaches replicas that run outside the cluster.
	WebhookURL string
	// Shards are those to deploy besides the default one.
	Shards []string
	// Environment holds the replicas' variables. Nil leaves those of an earlier install.
	Environment map[string]string
	// Vital lists the kinds, by resource name, that a protected cluster cannot do without.
	Vital []string
}

// Check refuses options that make no working installation.
func (o Options) Check() error {
	address, err := url.Parse(o.WebhookURL)
	switch {
	case (o.Image == "") == (o.WebhookURL == ""):
		return errors.New("pass either --image, to run Bulkhead in the cluster, or --webhook-url, to run it outside yourself")
	case strings.ContainsAny(o.Image, " \t\n"):
		return fmt.Errorf("--image: %q is not an image; write it as NAME:TAG", o.Image)
	case o.Image != "":
		return nil
	case err != nil || address.Scheme != "https" || address.Host == "" || strings.TrimSuffix(o.WebhookURL, "/") != "https://"+address.Host:
		return errors.New("--webhook-url: write it as https://HOST:PORT")
	case len(o.Shards) > 0 || o.Environment != nil:
		return errors.New("--shard and --env-file set up Deployments, and --webhook-url makes none; give those settings to 'bulkhead serve' instead")
	}
	return nil
}

// Objects returns the whole installation, in the order to apply it.
func Objects(o Options) ([]*unstructured.Unstructured, error) {
	definitions := manifest.CRDs()
	typed := []client.Object{&corev1.Namespace{
		TypeMeta:   typeOf(corev1.SchemeGroupVersion, "Namespace"),
		ObjectMeta: metav1.ObjectMeta{Name: kube.Namespace},
	}}
	for _, d := range definitions {
		if len(d.Spec.Versions) > 1 {
			d.Spec.Conversion = o.conversion()
		}
		typed = append(typed, d)
	}
	var objects []*unstructured.Unstructured
	for _, obj := range slices.Concat(typed, access(definitions), o.workloads(), o.webhooks(definitions), o.policies(definitions)) {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		if err := unstructured.SetNestedField(fields, kube.Name, "metadata", "labels", kube.ManagedByLabel); err != nil {
			return nil, err
		}
		objects = append(objects, &unstructured.Unstructured{Object: fields})
	}
	return objects, nil
}

func (o Options) conversion() *apiextensionsv1.CustomResourceConversion {
	target := o.target(webhook.ConvertPath)
	config := &apiextensionsv1.WebhookClientConfig{URL: target.URL, Service: (*apiextensionsv1.ServiceReference)(target.Service)}
	return &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ConversionReviewVersions: []string{"v1"}, ClientConfig: config},
	}
}

// Print writes the installation as YAML.
func Print(w io.Writer, objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		text, err := yaml.Marshal(obj.Object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", text); err != nil {
			return err
		}
	}
	return nil
}

// Apply installs or upgrades, and returns once the kinds are served. Beside Cluster API it writes nothing.
func Apply(ctx context.Context, config *rest.Config, objects []*unstructured.Unstructured) error {
	store, err := client.New(config, client.Options{Scheme: manifest.Scheme()})
	if err != nil {
		return err
	}
	var names []string
	for _, obj := range objects {
		if obj.GetKind() == "CustomResourceDefinition" {
			names = append(names, obj.GetName())
		} else if _, err := store.RESTMapper().RESTMapping(obj.GroupVersionKind().GroupKind(), obj.GroupVersionKind().Version); meta.IsNoMatchError(err) {
			return fmt.Errorf("the cluster does not serve %s; Bulkhead installs into Kubernetes 1.30 or later", obj.GetKind())
		} else if err != nil {
			return fmt.Errorf("reach the cluster: %w", err)
		}
	}
	if err := kube.CheckAlone(ctx, store, names); err != nil && !errors.Is(err, kube.ErrNotInstalled) {
		return err
	}
	for _, obj := range objects {
		if err := store.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), fieldOwner, client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s/%s: %w; mend that, and run the same command again", obj.GetKind(), obj.GetName(), err)
		}
	}
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, establishLimit, true, func(context.Context) (bool, error) {
		for _, kind := range manifest.Kinds() {
			if _, err := store.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); err != nil {
				return false, nil //nolint:nilerr // Discovery trails the definitions.
			}
		}
		return true, nil
	})
	if err != nil {
		return fmt.Errorf("wait for the cluster to serve Bulkhead's kinds: %w; see 'kubectl describe crd'", err)
	}
	return nil
}

func typeOf(version fmt.Stringer, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: version.String(), Kind: kind}
}

func inNamespace(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: kube.Namespace, Name: name}
}
