// Package kops holds the commands for clusters that kops built. They keep kops's verbs, flags and columns.
package kops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/kops/operate"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/workload"
)

// ErrUnhealthy is the result of a validation that failed, and that has been printed.
var ErrUnhealthy = errors.New("the cluster is not healthy")

const pollPeriod = 3 * time.Second

type commands struct {
	in           io.Reader
	out, notices ui.Screen
	connector    *aws.Connector

	state, name, kubeconfig string
}

// Command returns the tree of commands. Results go to out, and all else to notices.
func Command(in io.Reader, out, notices ui.Screen) *cobra.Command {
	k := &commands{in: in, out: out, notices: notices, connector: aws.NewConnector(nil)}
	root := verb("kops", "Work on a cluster that kops built, in its own state store",
		verb("get", "List clusters, instance groups or instances", k.getClusters(), k.getGroups(), k.getInstances()),
		verb("edit", "Edit an instance group", k.editGroup()),
		k.replace(),
		verb("update", "Apply changed sizes and machine types", k.update()),
		verb("rolling-update", "Replace outdated instances", k.roll()),
		verb("validate", "Check a cluster's health", k.validate()),
		verb("delete", "Delete an instance group", k.deleteGroup()))
	flags := root.PersistentFlags()
	flags.StringVar(&k.state, "state", "", "state store, as s3://BUCKET or file://FOLDER (default $KOPS_STATE_STORE)")
	flags.StringVar(&k.name, "name", "", "name of the cluster (default $KOPS_CLUSTER_NAME, else the kubectl context)")
	flags.StringVar(&k.kubeconfig, "kubeconfig", "", "kubeconfig with a context named as the cluster (default: that of kubectl)")
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("sandbox") {
			return errors.New("the kops commands act on a real state store and account, and have no sandbox; leave out --sandbox")
		}
		return cmd.Root().PersistentPreRunE(cmd, args)
	}
	return root
}

func verb(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: children[0].Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("name a subcommand, such as %q; see '%s --help'", children[0].Name(), cmd.CommandPath())
		},
	}
	cmd.AddCommand(children...)
	return cmd
}

func (k *commands) store(ctx context.Context) (*statestore.Store, error) {
	url := cmp.Or(k.state, os.Getenv("KOPS_STATE_STORE"))
	if url == "" {
		return nil, errors.New("no state store is named; pass --state, or set KOPS_STATE_STORE")
	}
	return statestore.Open(ctx, url, k.connector)
}

func (k *commands) kubectl(context string) clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
}

func (k *commands) namedCluster() string { return cmp.Or(k.name, os.Getenv("KOPS_CLUSTER_NAME")) }

func (k *commands) clusterName(args []string) (string, error) {
	if len(args) > 0 {
		if k.name != "" && k.name != args[0] {
			return "", fmt.Errorf("--name says %s, and the argument %s; name the cluster once", k.name, args[0])
		}
		return args[0], nil
	}
	if name := k.namedCluster(); name != "" {
		return name, nil
	}
	config, _ := k.kubectl("").RawConfig() // a kubeconfig that cannot be read names no cluster
	current := config.Contexts[config.CurrentContext]
	if current == nil || current.Cluster == "" {
		return "", errors.New("no cluster is named; pass --name, set KOPS_CLUSTER_NAME, or choose a kubectl context")
	}
	k.notices.Sayf("Using cluster from kubectl context: %s", current.Cluster)
	return current.Cluster, nil
}

// open reads the cluster from the store alone. args may hold its name.
func (k *commands) open(ctx context.Context, args []string) (*operate.Cluster, error) {
	name, err := k.clusterName(args)
	if err != nil {
		return nil, err
	}
	cluster := &operate.Cluster{Say: k.notices.Sayf, Poll: pollPeriod}
	if cluster.Store, err = k.store(ctx); err != nil {
		return nil, err
	}
	cluster.Cluster, err = cluster.Store.Cluster(ctx, name)
	return cluster, err
}

// connect is open, with the cluster's account as well.
func (k *commands) connect(ctx context.Context, args []string) (*operate.Cluster, error) {
	cluster, err := k.open(ctx, args)
	if err != nil {
		return nil, err
	}
	region, err := cluster.Region()
	if err == nil {
		cluster.Account, err = k.connector.Connect(ctx, aws.Identity{}, region)
	}
	return cluster, err
}

// reach connects to the cluster's API server. It never falls back on a context of another cluster.
func (k *commands) reach(ctx context.Context, cluster *operate.Cluster) error {
	name := cluster.Name
	if raw, err := k.kubectl("").RawConfig(); err == nil && raw.Contexts[raw.CurrentContext] != nil && raw.Contexts[raw.CurrentContext].Cluster == name {
		name = raw.CurrentContext
	} else if raw.Contexts[name] == nil {
		return cmp.Or(err, fmt.Errorf("the kubeconfig has no context named %s", name))
	}
	config, err := k.kubectl(name).ClientConfig()
	if err != nil {
		return err
	}
	api, err := workload.Connect(config)
	if err != nil {
		return err
	}
	if _, err = api.Nodes(ctx); err == nil {
		cluster.Kubernetes = api
	}
	return err
}

// table prints rows as kops does, with tabs between the columns.
func (k *commands) table(header string, rows [][]any) error {
	w := tabwriter.NewWriter(k.out, 0, 8, 1, '\t', 0)
	fmt.Fprintln(w, strings.ReplaceAll(header, " ", "\t"))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(ui.Plain(fmt.Sprint(cell)), "\t", " ")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	return w.Flush()
}

func (k *commands) report(problems manifest.Problems) error {
	for _, problem := range problems {
		k.notices.Sayf("%s", problem)
	}
	if problems.HasErrors() {
		return fmt.Errorf("found %s; nothing was changed", ui.Count(len(problems.Errors()), "error"))
	}
	return nil
}
