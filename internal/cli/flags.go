package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("choose one of %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

// addChoice adds a flag whose default is the first of allowed.
func addChoice(cmd *cobra.Command, value *string, name, shorthand, usage string, allowed ...string) {
	*value = allowed[0]
	cmd.Flags().VarP(choice{value, allowed}, name, shorthand, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

func addFiles(cmd *cobra.Command, files *[]string) {
	cmd.Flags().StringArrayVarP(files, "filename", "f", nil, "manifest file, folder, or - for standard input; may be repeated")
}

// changeFlags are the flags of every command that changes something.
type changeFlags struct {
	yes     bool
	timeout time.Duration
}

func (f *changeFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "go ahead without asking")
	addTimeout(cmd, &f.timeout)
}

func addTimeout(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", time.Hour, "how long to wait; 0 waits for ever")
}

// again returns the start of a command line that reaches the same store.
func (a *app) again(words ...string) string {
	if a.sandbox {
		words = append(words, "--sandbox")
	}
	if a.stateDir != "" {
		words = append(words, "--state-dir", shellQuote(a.stateDir))
	}
	if a.kubeconfig != "" {
		words = append(words, "--kubeconfig", shellQuote(a.kubeconfig))
	}
	return "bulkhead " + strings.Join(words, " ")
}

// againFor is again for a command about one object.
func (a *app) againFor(command, namespace, name string) string {
	if namespace == "default" {
		return a.again(command, name)
	}
	return a.again(command, name, "-n", namespace)
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func shellQuote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
