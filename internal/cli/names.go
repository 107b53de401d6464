package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kopsv1 "github.com/bulkhead/bulkhead/api/kops/v1alpha2"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// splitTarget reads "KIND NAME..." or "KIND/NAME".
func splitTarget(args []string) (kind string, names []string) {
	if kind, name, found := strings.Cut(args[0], "/"); found {
		return kind, append([]string{name}, args[1:]...)
	}
	return args[0], args[1:]
}

// resolveKind takes any of the names that kubectl would: singular, plural, short, or with a group.
func (s *session) resolveKind(word string) (*meta.RESTMapping, error) {
	api, err := discovery.NewDiscoveryClientForConfig(s.config)
	if err != nil {
		return nil, err
	}
	groups, err := restmapper.GetAPIGroupResources(api)
	if err != nil {
		return nil, fmt.Errorf("list the store's kinds: %w", err)
	}
	mapper := restmapper.NewShortcutExpander(restmapper.NewDiscoveryRESTMapper(groups), api, nil)
	kind, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(word)).WithVersion(""))
	if err != nil || word == "" {
		if nearest, found := rules.Nearest(word, kindNames()); found {
			return nil, fmt.Errorf("there is no kind %q; did you mean %s?", word, nearest)
		}
		return nil, fmt.Errorf("there is no kind %q; the kinds are %s", word, strings.Join(kindNames(), ", "))
	}
	return mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

func kindNames() []string {
	var names []string
	for _, kind := range manifest.Kinds() {
		names = append(names, strings.ToLower(kind.Kind))
	}
	slices.Sort(names)
	return names
}

// completeKind offers kinds as the first argument. Names are not offered, as that would start the store.
func completeKind(kinds ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) > 0:
			return nil, cobra.ShellCompDirectiveNoFileComp
		case len(kinds) == 0:
			return kindNames(), cobra.ShellCompDirectiveNoFileComp
		}
		return kinds, cobra.ShellCompDirectiveNoFileComp
	}
}

// find reads the objects that the arguments name.
func (s *session) find(ctx context.Context, args []string) ([]client.Object, error) {
	word, names := splitTarget(args)
	if len(names) == 0 {
		return nil, fmt.Errorf("name the %s; '%s' lists them", word, s.again("get", shellQuote(word)))
	}
	mapping, err := s.resolveKind(word)
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	var errs []error
	for _, name := range names {
		obj, err := engine.Catalog().New(mapping.GroupVersionKind.GroupKind())
		if err != nil {
			return nil, err
		}
		if _, isGroup := obj.(*kopsv1.InstanceGroup); isGroup {
			if name, err = s.storedGroupName(ctx, name); err != nil {
				return nil, err
			}
		}
		errs = append(errs, s.get(ctx, name, obj))
		objects = append(objects, obj)
	}
	return objects, errors.Join(errs...)
}

func (a *app) addClusterFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.cluster, "cluster", "", "cluster of the instance group, where several have one of that name")
}

// storedGroupName takes the name that an InstanceGroup has within its cluster.
func (s *session) storedGroupName(ctx context.Context, name string) (string, error) {
	groups, err := guard.List(ctx, s.store, manifest.Scheme(), &kopsv1.InstanceGroup{}, client.InNamespace(s.namespace))
	stored, clusters := kopsv1.StoredName(s.cluster, name), []string{}
	for _, group := range groups {
		if group.ShortName() == name && (s.cluster == "" || s.cluster == group.ClusterName()) {
			stored, clusters = group.Name, append(clusters, group.ClusterName())
		}
	}
	if len(clusters) > 1 {
		return "", fmt.Errorf("%s each have a group named %q; choose one with --cluster", strings.Join(clusters, " and "), name)
	}
	return stored, err
}

// get reads an object that the user named, and helps if there is none.
func (s *session) get(ctx context.Context, name string, obj client.Object) error {
	err := s.store.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: name}, obj)
	if !apierrors.IsNotFound(err) {
		obj.SetManagedFields(nil)
		return err
	}
	kind, err := s.store.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	others, err := guard.List(ctx, s.store, manifest.Scheme(), obj)
	if err != nil {
		return err
	}
	advice := fmt.Sprintf("'%s' lists them", s.again("get", strings.ToLower(kind.Kind), "-A"))
	if i := slices.IndexFunc(others, func(other client.Object) bool { return other.GetName() == name }); i >= 0 {
		advice = "pass -n " + others[i].GetNamespace()
	} else if len(others) == 0 && !s.sandbox && s.dir.Sandbox().Exists() {
		advice = "for one in the sandbox, pass --sandbox"
	}
	return fmt.Errorf("%s %q not found in namespace %s; %s", kind.Kind, name, s.namespace, advice)
}
