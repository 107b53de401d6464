// Package cli holds the commands. Their names, flags, output and exit codes are a public contract.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	_ "github.com/bulkhead/bulkhead/internal/chart/helm" // Registers the child process that renders charts.
	"github.com/bulkhead/bulkhead/internal/cli/kops"
	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

// exitCode is an error that has been reported already.
type exitCode int

const (
	exitFailed      exitCode = 1
	exitChanges     exitCode = 2
	exitUnhealthy   exitCode = 2
	exitInterrupted exitCode = 130
)

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// app holds the streams and the flags that all commands share.
type app struct {
	in io.Reader
	// out takes results, and notices takes progress, warnings and errors.
	out, notices ui.Screen

	stateDir string
	// kubeconfig and inCluster name a Kubernetes cluster as the store.
	kubeconfig string
	inCluster  bool
	logFormat  string
	namespace  string
	// cluster narrows a command to one cluster's instance groups.
	cluster   string
	sandbox   bool
	verbosity int

	controllerLog, storeLog logs
	profiler                *profiler
}

// Main runs the command line, and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	a := &app{in: os.Stdin, out: ui.NewScreen(os.Stdout), notices: ui.NewScreen(os.Stderr)}
	err := fault.Catch(func() error { return a.rootCommand().ExecuteContext(ctx) })
	if err := a.profiler.stop(); err != nil {
		a.notices.Sayf("Warning: the profiles are not whole: %v", err)
	}
	if code, reported := errors.AsType[exitCode](err); reported || err == nil {
		return int(code)
	}
	if errors.Is(err, kops.ErrUnhealthy) {
		return int(exitUnhealthy)
	}
	if ctx.Err() != nil {
		a.notices.Sayf("Interrupted. Nothing is lost: run the same command again to resume.")
		return int(exitInterrupted)
	}
	a.notices.Sayf("Error: %v", err)
	if recovered := fault.AsPanic(err); recovered != nil {
		fmt.Fprintf(a.notices, "%s", recovered.Stack)
	}
	return int(exitFailed)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bulkhead",
		Short: "Create, change and delete Kubernetes clusters from Cluster API and kops manifests",
		Example: `  # Try it on a simulated cloud
  bulkhead apply --sandbox -f examples/aws`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			a.startLogging()
			if a.profiler, err = startProfiler(cmd.Name()); err != nil {
				return err
			}
			return a.checkStoreFlags(cmd.Root().PersistentFlags().Changed("kubeconfig"))
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&a.stateDir, "state-dir", "", "folder of the store (default $BULKHEAD_STATE_DIR, else $XDG_STATE_HOME/bulkhead, else ~/.local/state/bulkhead)")
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "use this Kubernetes cluster as the store, in place of a state folder")
	flags.StringVarP(&a.namespace, "namespace", "n", "default", "namespace of the objects that name none")
	flags.BoolVar(&a.sandbox, "sandbox", false, "use simulated clouds, with a store of their own")
	flags.IntVarP(&a.verbosity, "verbosity", "v", 0, "1 shows the controllers' log on standard error, and 2 the store's too")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Work on manifests, offline:", []*cobra.Command{a.generateCommand(), a.validateCommand(), a.renderCommand()}},
		{"Change clusters:", []*cobra.Command{a.setupCommand(), a.planCommand(), a.applyCommand(), a.scaleCommand(), a.rolloutCommand(), a.deleteCommand(), a.serveCommand()}},
		{"Look at clusters:", []*cobra.Command{a.getCommand(), a.describeCommand(), a.inventoryCommand()}},
		{"For clusters that kops built:", []*cobra.Command{kops.Command(a.in, a.out, a.notices)}},
		{"Look after the store:", []*cobra.Command{a.backupCommand(), a.restoreCommand(), a.installCommand(), a.moveCommand(), a.orphansCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(a.versionCommand())
	return root
}

// parentCommand holds subcommands, and fails on any other word instead of printing help and succeeding.
func parentCommand(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: use, Short: short, Example: children[0].Example, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("name a subcommand, such as %q; see '%s --help'", children[0].Name(), cmd.CommandPath())
		},
	}
	cmd.AddCommand(children...)
	return cmd
}

// expect checks the number of arguments, and shows the command's form if it is wrong.
func expect(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("wrong number of arguments; the form is '%s'", cmd.UseLine())
		}
		return nil
	}
}

// dir returns the state folder in use.
func (a *app) dir() (statedir.Dir, error) {
	dir := statedir.Dir(a.stateDir)
	if dir == "" {
		var err error
		if dir, err = statedir.Default(); err != nil {
			return "", err
		}
	}
	if a.sandbox {
		return dir.Sandbox(), nil
	}
	return dir, nil
}

// confirm asks before a change, unless the answer was given by flag.
func (a *app) confirm(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	return a.notices.Confirm(ctx, a.in, question)
}
