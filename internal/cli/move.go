package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/engine/transfer"
	"github.com/bulkhead/bulkhead/internal/kube"
	"github.com/bulkhead/bulkhead/internal/kube/install"
	"github.com/bulkhead/bulkhead/internal/kubeadm"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
	"github.com/bulkhead/bulkhead/internal/workload"
)

type moveFlags struct {
	fromKubeconfig, fromStateDir        string
	toKubeconfig, toStateDir, toCluster string
	// scope is the namespace to move, or empty for all.
	scope   string
	install installFlags
	yes     bool
}

func (a *app) moveCommand() *cobra.Command {
	var flags moveFlags
	cmd := &cobra.Command{
		Use:   "move (--to-kubeconfig FILE | --to-state-dir DIR | --to-cluster NAME | --from-kubeconfig FILE | --from-state-dir DIR)",
		Short: "Move clusters to another store, or take them over from Cluster API",
		Long: `Move every cluster, or those of the namespace given with -n, between two stores. The end that no flag names is the usual store.

It pauses, copies, verifies and only then releases. After an interruption, the same command resumes.`,
		Example: `  # Into the cluster that was just built, installing Bulkhead there first
  bulkhead move --to-cluster demo --image registry.example.com/bulkhead:v1 --env-file aws.env

  # From Cluster API
  bulkhead plan --from-kubeconfig management.kubeconfig
  bulkhead move --from-kubeconfig management.kubeconfig`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.fromKubeconfig+flags.fromStateDir+flags.toKubeconfig+flags.toStateDir+flags.toCluster == "" {
				return fmt.Errorf("name the other store; the form is '%s'", cmd.UseLine())
			}
			flags.scope = a.scope(cmd)
			return a.move(cmd.Context(), flags)
		},
	}
	cmd.Flags().StringVar(&flags.fromKubeconfig, "from-kubeconfig", "", "take the clusters from this Kubernetes cluster, which runs Bulkhead or Cluster API")
	cmd.Flags().StringVar(&flags.fromStateDir, "from-state-dir", "", "take the clusters from this state folder")
	cmd.Flags().StringVar(&flags.toKubeconfig, "to-kubeconfig", "", "move to this Kubernetes cluster")
	cmd.Flags().StringVar(&flags.toStateDir, "to-state-dir", "", "move to this state folder")
	cmd.Flags().StringVar(&flags.toCluster, "to-cluster", "", "move into this cluster, which is one of the source's own")
	cmd.MarkFlagsMutuallyExclusive("from-kubeconfig", "from-state-dir")
	cmd.MarkFlagsMutuallyExclusive("to-kubeconfig", "to-state-dir", "to-cluster")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "go ahead without asking")
	flags.install.add(cmd)
	return cmd
}

// scope is the namespace that the user named, for a command that otherwise covers all.
func (a *app) scope(cmd *cobra.Command) string {
	if cmd.Flags().Changed("namespace") {
		return a.namespace
	}
	return ""
}

func (s *session) asEnd() transfer.Store {
	return transfer.Store{Client: s.store, Shared: !s.embedded(), Driven: s.driven()}
}

// openSource connects to the store that clusters leave, which may be Cluster API's.
func (s *session) openSource(ctx context.Context, flags moveFlags) (source transfer.Store, err error) {
	switch {
	case s.sandbox:
		return source, errors.New("the sandbox's clouds are part of its store, so its clusters cannot move; leave out --sandbox")
	case flags.fromKubeconfig != "":
		var config *rest.Config
		if config, err = kube.FromFile(flags.fromKubeconfig); err == nil {
			err = s.useCluster(ctx, config)
		}
	case flags.fromStateDir != "":
		if s.dir = statedir.Dir(flags.fromStateDir); s.dir.Exists() {
			err = s.connect(ctx)
		}
	default:
		err = s.open(ctx)
	}
	if err == nil && s.store == nil {
		err = fmt.Errorf("%s holds no store; check the path", s.dir)
	}
	source = s.asEnd()
	if source.Namespace = flags.scope; errors.Is(err, kube.ErrOccupied) && flags.fromKubeconfig != "" {
		var lease string
		lease, err = kube.RunningUpstream(ctx, s.store)
		source.Upstream, source.Driven = true, lease != ""
	}
	return source, err
}

// targetCluster returns the settings of the target, or nil if that is a state folder.
func (s *session) targetCluster(ctx context.Context, source client.Reader, flags moveFlags) (*rest.Config, error) {
	switch {
	case flags.toKubeconfig != "":
		return kube.FromFile(flags.toKubeconfig)
	case flags.toCluster != "":
		secret := &corev1.Secret{}
		if err := source.Get(ctx, client.ObjectKey{Namespace: s.namespace, Name: kubeadm.Kubeconfig.SecretName(flags.toCluster)}, secret); err != nil {
			return nil, fmt.Errorf("read the kubeconfig of cluster %s: %w; name a cluster whose control plane runs", flags.toCluster, err)
		}
		config, err := workload.ConfigFrom(secret.Data[kubeadm.ValueKey])
		if err != nil {
			return nil, err
		}
		return kube.Tuned(config), nil
	case flags.toStateDir == "" && s.onKubernetes():
		return s.clusterConfig()
	}
	return nil, nil
}

// openTarget installs Bulkhead there if flags ask for that. It leaves a state folder that has no store unconnected.
func (s *session) openTarget(ctx context.Context, source client.Reader, flags moveFlags) error {
	config, err := s.targetCluster(ctx, source, flags)
	switch {
	case err != nil:
		return err
	case config == nil && flags.install.given():
		return errors.New("the flags of 'bulkhead install' are for a target that is a Kubernetes cluster; leave them out")
	case config == nil && flags.toStateDir == "":
		return s.open(ctx)
	case config == nil:
		if s.dir = statedir.Dir(flags.toStateDir); !s.dir.Exists() {
			return nil
		}
		return s.connect(ctx)
	case flags.install.given():
		objects, err := flags.install.objects()
		if err == nil {
			err = s.confirm(ctx, flags.yes, "Install Bulkhead in "+config.Host+"?")
		}
		if err == nil {
			err = install.Apply(ctx, config, objects)
		}
		if err != nil {
			return err
		}
	}
	if err = s.useCluster(ctx, config); errors.Is(err, kube.ErrNotInstalled) {
		return fmt.Errorf("%w, or pass --image here", err)
	}
	return err
}

func (a *app) move(ctx context.Context, flags moveFlags) error {
	from, to := &session{app: a}, &session{app: a}
	defer from.close()
	defer to.close()
	source, err := from.openSource(ctx, flags)
	if err != nil {
		return err
	}
	if swept, err := source.Sweep(ctx); err != nil {
		return err
	} else if swept > 0 {
		a.out.Sayf("Finished moving %s.", ui.Count(swept, "cluster"))
		return nil
	}
	if err := to.openTarget(ctx, source, flags); err != nil {
		return err
	}
	move, cargo, p, err := to.planMove(ctx, source)
	if err != nil {
		return err
	}
	if len(cargo.Clusters) == 0 {
		a.out.Sayf("The source has no clusters, so nothing was moved.")
		return nil
	}
	a.out.Plan(p)
	if err := a.confirm(ctx, flags.yes, fmt.Sprintf("Move %s?", ui.Count(len(cargo.Clusters), "cluster"))); err != nil {
		return err
	}
	if err := to.connect(ctx); err != nil {
		return err
	}
	move.Target = to.asEnd()
	if err := move.Run(ctx); err != nil {
		return fmt.Errorf("%w; the clusters keep running, and the same command resumes", err)
	}
	a.out.Sayf("Moved %s.", ui.Count(len(cargo.Clusters), "cluster"))
	if !to.served() {
		a.notices.Sayf("No controllers are running on the target yet, so nothing is repaired until 'bulkhead serve' runs there.")
	}
	return nil
}

// planMove previews a move into the session's store. Only a take-over reads the cloud.
func (s *session) planMove(ctx context.Context, source transfer.Store) (transfer.Move, transfer.Cargo, *preview.Plan, error) {
	clouds := engine.RealClouds()
	move := transfer.Move{Source: source, Target: s.asEnd(), Adopter: clouds.Adopt}
	cargo, err := move.Survey(ctx)
	in := &input{problems: cargo.Problems}
	if err != nil || in.failed() {
		return move, cargo, nil, cmp.Or(err, s.report(in))
	}
	stored, err := s.snapshot(ctx)
	if err != nil {
		return move, cargo, nil, err
	}
	p, err := clouds.Planner().Arrival(ctx, stored, cargo.Objects, source.Upstream)
	if err != nil {
		return move, cargo, nil, err
	}
	in.addFindings(p)
	return move, cargo, p, s.report(in)
}
