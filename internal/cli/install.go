package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/kube"
	"github.com/bulkhead/bulkhead/internal/kube/install"
)

type installFlags struct {
	install.Options
	envFile string
}

func (f *installFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Image, "image", "", "Bulkhead's container image, for the Deployment to run")
	flags.StringVar(&f.WebhookURL, "webhook-url", "", "make no Deployment, and call webhooks at this https://HOST:PORT, where you run 'bulkhead serve'")
	flags.StringArrayVar(&f.Shards, "shard", nil, "also deploy this shard; may be repeated")
	flags.StringVar(&f.envFile, "env-file", "", "file of NAME=VALUE lines for the replicas, such as AWS credentials; it is kept in a Secret")
}

func (f *installFlags) given() bool {
	return f.Image != "" || f.WebhookURL != "" || f.envFile != "" || len(f.Shards) > 0
}

func (f *installFlags) objects() (_ []*unstructured.Unstructured, err error) {
	options := f.Options
	for _, shard := range options.Shards {
		if err := engine.CheckShard(shard); err != nil {
			return nil, fmt.Errorf("--shard: %w", err)
		}
	}
	if f.envFile != "" {
		if options.Environment, err = readEnvFile(f.envFile); err != nil {
			return nil, err
		}
	}
	if err := options.Check(); err != nil {
		return nil, err
	}
	options.Vital = engine.VitalKinds()
	return install.Objects(options)
}

func readEnvFile(path string) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--env-file: %w", err)
	}
	variables := map[string]string{}
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		name, value, found := strings.Cut(line, "=")
		if !found || len(validation.IsEnvVarName(name)) > 0 {
			return nil, fmt.Errorf("%s:%d: write each line as NAME=VALUE, with no 'export' and no quotes", path, i+1)
		}
		variables[name] = value
	}
	return variables, nil
}

func (a *app) installCommand() *cobra.Command {
	var flags installFlags
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "install (--image IMAGE | --webhook-url URL)",
		Short: "Install or upgrade Bulkhead in a Kubernetes cluster",
		Long: `Apply Bulkhead's CRDs, RBAC, Deployment, webhooks and admission policies to the cluster that --kubeconfig names.

It writes nothing to a cluster that has Cluster API's CRDs or controllers.`,
		Example: `  bulkhead install --kubeconfig management.kubeconfig --image registry.example.com/bulkhead:v1

  # For a GitOps tool
  bulkhead install --print --image registry.example.com/bulkhead:v1 > bulkhead.yaml`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if printOnly && flags.envFile != "" {
				return fmt.Errorf("--print shows no secrets; leave out --env-file, and create the Secret %s/bulkhead-environment yourself", kube.Namespace)
			}
			objects, err := flags.objects()
			if err != nil {
				return err
			}
			if printOnly {
				return install.Print(a.out, objects)
			}
			return a.install(cmd.Context(), objects)
		},
	}
	flags.add(cmd)
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the objects, and apply nothing")
	return cmd
}

func (a *app) install(ctx context.Context, objects []*unstructured.Unstructured) error {
	if !a.onKubernetes() {
		return errors.New("name the cluster with --kubeconfig, or pass --print; the variable KUBECONFIG is never read")
	}
	config, err := a.clusterConfig()
	if err != nil {
		return err
	}
	if err := install.Apply(ctx, config, objects); err != nil {
		return err
	}
	a.out.Sayf("Installed %s in %s.", ui.Count(len(objects), "object"), config.Host)
	return nil
}
