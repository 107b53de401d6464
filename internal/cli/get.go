package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/discovery"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/kubeadm"
)

type getOptions struct {
	output, selector         string
	allNamespaces, noHeaders bool
}

func (a *app) getCommand() *cobra.Command {
	var options getOptions
	cmd := &cobra.Command{
		Use:   "get KIND [NAME...]",
		Short: "List stored objects, or print a cluster's kubeconfig",
		Example: `  bulkhead get clusters
  bulkhead get machines -l cluster.x-k8s.io/cluster-name=demo -o wide
  bulkhead get awscluster demo -o yaml
  bulkhead get kubeconfig demo > demo.kubeconfig`,
		Args:              expect(1, 1000),
		ValidArgsFunction: completeKind(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inStore(cmd.Context(), func(s *session) error { return s.list(cmd.Context(), args, options) })
		},
	}
	cmd.Flags().StringVarP(&options.output, "output", "o", "", "wide, yaml, json, name, jsonpath=TEMPLATE or go-template=TEMPLATE")
	cmd.Flags().StringVarP(&options.selector, "selector", "l", "", "label selector")
	cmd.Flags().BoolVarP(&options.allNamespaces, "all-namespaces", "A", false, "list in every namespace")
	cmd.Flags().BoolVar(&options.noHeaders, "no-headers", false, "leave out the table's first line")
	cmd.AddCommand(&cobra.Command{
		Use:     "kubeconfig NAME",
		Short:   "Print the admin kubeconfig of a cluster",
		Example: "  bulkhead get kubeconfig demo > demo.kubeconfig",
		Args:    expect(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.inStore(cmd.Context(), func(s *session) error { return s.printKubeconfig(cmd.Context(), args[0]) })
		},
	})
	a.addClusterFlag(cmd)
	return cmd
}

func (s *session) printKubeconfig(ctx context.Context, name string) error {
	cluster, secret := &clusterv1.Cluster{}, &corev1.Secret{}
	if err := s.get(ctx, name, cluster); err != nil {
		return err
	}
	err := s.store.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: kubeadm.Kubeconfig.SecretName(name)}, secret)
	switch {
	case apierrors.IsNotFound(err) && !cluster.Spec.ControlPlaneRef.IsDefined():
		return fmt.Errorf("cluster %s has no control plane, and so no kubeconfig", name)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("cluster %s has no kubeconfig yet; see '%s'", name, s.againFor("describe cluster", cluster.Namespace, name))
	case err != nil:
		return err
	}
	if s.sandbox {
		s.notices.Sayf("Sandbox: this cluster is simulated, so kubectl cannot reach it.")
	}
	_, err = s.out.Write(secret.Data[kubeadm.ValueKey])
	return err
}

func (s *session) list(ctx context.Context, args []string, options getOptions) error {
	word, names := splitTarget(args)
	mapping, err := s.resolveKind(word)
	if err != nil {
		return err
	}
	if s.cluster != "" {
		options.selector = strings.TrimPrefix(options.selector+","+clusterv1.ClusterNameLabel+"="+s.cluster, ",")
	}
	scope := &client.ListOptions{Raw: &metav1.ListOptions{LabelSelector: options.selector}}
	namespaced := mapping.Scope.Name() == meta.RESTScopeNameNamespace
	if namespaced && !options.allNamespaces {
		scope.Namespace = s.namespace
	}
	if len(names) > 0 && !options.allNamespaces {
		found, err := s.find(ctx, args)
		if err != nil {
			return err
		}
		for i, obj := range found {
			names[i] = obj.GetName()
		}
		if len(names) == 1 {
			scope.Raw.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, names[0]).String()
		}
	}
	wanted := func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }

	if options.output == "" || options.output == "wide" {
		return s.printTable(ctx, mapping, scope, wanted, printers.PrintOptions{
			Wide: options.output == "wide", NoHeaders: options.noHeaders, WithNamespace: namespaced && options.allNamespaces,
		})
	}
	formats := genericclioptions.NewPrintFlags("")
	formats.OutputFormat = &options.output
	printer, err := formats.ToPrinter()
	if err != nil {
		return err
	}
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(mapping.GroupVersionKind)
	if err := s.store.List(ctx, list, scope); err != nil {
		return err
	}
	items := slices.DeleteFunc(list.Items, func(item unstructured.Unstructured) bool { return !wanted(item.GetName()) })
	if len(names) == 1 && len(items) == 1 {
		return printer.PrintObj(&items[0], s.out)
	}
	return printer.PrintObj(&unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}, Items: items}, s.out)
}

// printTable lets the store lay out the rows, so that the columns are those that kubectl shows.
func (s *session) printTable(ctx context.Context, mapping *meta.RESTMapping, scope *client.ListOptions, wanted func(string) bool, options printers.PrintOptions) error {
	api, err := discovery.NewDiscoveryClientForConfig(s.config)
	if err != nil {
		return err
	}
	root := "/apis/"
	if mapping.Resource.Group == "" {
		root = "/api/"
	}
	data, err := api.RESTClient().Get().AbsPath(root+mapping.Resource.GroupVersion().String()).
		NamespaceIfScoped(scope.Namespace, scope.Namespace != "").Resource(mapping.Resource.Resource).
		Param("labelSelector", scope.Raw.LabelSelector).Param("fieldSelector", scope.Raw.FieldSelector).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").Do(ctx).Raw()
	if err != nil {
		return fmt.Errorf("list %s: %w", mapping.Resource.Resource, err)
	}
	table := &metav1.Table{}
	if err := json.Unmarshal(data, table); err != nil {
		return err
	}
	var rows []metav1.TableRow
	for _, row := range table.Rows {
		item := &metav1.PartialObjectMetadata{}
		if err := json.Unmarshal(row.Object.Raw, item); err != nil {
			return err
		}
		if row.Object.Object = item; wanted(item.Name) {
			rows = append(rows, row)
		}
	}
	if table.Rows = rows; len(rows) == 0 {
		s.notices.Sayf("No %s found%s.", mapping.Resource.Resource, strings.TrimSuffix(" in namespace "+scope.Namespace, " in namespace "))
		return nil
	}
	return printers.NewTablePrinter(options).PrintObj(table, s.out)
}
