package server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/api/crds"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

// installedFile holds the digest of the definitions in the store. Checking them anew costs seconds.
const installedFile = "definitions.sha256"

// install brings the store's definitions up to this release's.
func install(ctx context.Context, dir statedir.Dir, config *rest.Config) error {
	digest, err := definitionsDigest()
	if err != nil {
		return err
	}
	if installed, err := os.ReadFile(dir.Path(installedFile)); err == nil && string(installed) == digest {
		return nil
	}
	definitions := manifest.CRDs()
	api, err := crdclient.NewForConfig(config)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, definition := range definitions {
		group.Go(func() error { return putDefinition(groupCtx, api.CustomResourceDefinitions(), definition) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if err := awaitDiscovery(ctx, config, definitions); err != nil {
		return fmt.Errorf("wait for the store's kinds: %w", err)
	}
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}}
	if _, err := core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("create the default namespace: %w", err)
	}
	return dir.Write(installedFile, []byte(digest))
}

func definitionsDigest() (string, error) {
	names, err := fs.Glob(crds.Files, "*")
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	for _, name := range names {
		data, err := crds.Files.ReadFile(name)
		if err != nil {
			return "", err
		}
		hash.Write(data)
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func putDefinition(ctx context.Context, api crdclient.CustomResourceDefinitionInterface, definition *apiextensionsv1.CustomResourceDefinition) error {
	if len(definition.Spec.Versions) > 1 {
		definition.Spec.Conversion = webhookConversion()
	}
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		stored, err := api.Get(ctx, definition.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			_, err = api.Create(ctx, definition, metav1.CreateOptions{})
		} else if err == nil {
			stored.Spec = definition.Spec
			_, err = api.Update(ctx, stored, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("install %s: %w", definition.Name, err)
	}
	return nil
}

// awaitDiscovery waits until clients can find every kind, which is after it is established.
func awaitDiscovery(ctx context.Context, config *rest.Config, definitions []*apiextensionsv1.CustomResourceDefinition) error {
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	return poll(ctx, 25*time.Millisecond, func() (bool, error) {
		_, lists, _ := api.ServerGroupsAndResources() // a partial answer is expected at first
		served, err := discovery.GroupVersionResources(lists)
		missing := sets.New[schema.GroupVersionResource]()
		for _, definition := range definitions {
			for _, v := range definition.Spec.Versions {
				resource := schema.GroupVersionResource{Group: definition.Spec.Group, Version: v.Name, Resource: definition.Spec.Names.Plural}
				if _, found := served[resource]; v.Served && !found {
					missing.Insert(resource)
				}
			}
		}
		return missing.Len() == 0, err
	})
}
