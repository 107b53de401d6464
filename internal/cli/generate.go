package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

// variableFlags are clusterctl's flags, each of which sets one variable.
var variableFlags = []struct{ flag, variable, fallback string }{
	{"kubernetes-version", "KUBERNETES_VERSION", ""},
	{"control-plane-machine-count", "CONTROL_PLANE_MACHINE_COUNT", "1"},
	{"worker-machine-count", "WORKER_MACHINE_COUNT", "0"},
}

type generateOptions struct {
	from, targetNamespace string
	settings              []string
	list                  bool
}

func (a *app) generateCommand() *cobra.Command {
	var options generateOptions
	cmd := &cobra.Command{
		Use:   "cluster NAME --from FILE",
		Short: "Fill a template's ${VARIABLES} from flags and the environment",
		Example: `  AWS_REGION=eu-west-1 bulkhead generate cluster demo --from cluster-template.yaml \
    --kubernetes-version v1.34.3 --worker-machine-count 2 > demo.yaml`,
		Args: expect(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.generate(cmd, args[0], options) },
	}
	flags := cmd.Flags()
	flags.StringVar(&options.from, "from", "", "template file, or - for standard input")
	flags.StringVar(&options.targetNamespace, "target-namespace", "", "the same as --namespace")
	flags.StringArrayVar(&options.settings, "set", nil, "NAME=VALUE for any variable; may be repeated")
	flags.BoolVar(&options.list, "list-variables", false, "list the template's variables instead")
	for _, v := range variableFlags {
		flags.String(v.flag, v.fallback, "sets "+v.variable)
	}
	return parentCommand("generate", "Make manifests from a template", cmd)
}

func (a *app) generate(cmd *cobra.Command, name string, options generateOptions) error {
	if options.from == "" {
		return errors.New("name the template with --from, which takes a file, or - for standard input")
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("%q cannot name a cluster; use lower-case letters, digits, '-' and '.'", name)
	}
	sources, err := manifest.Load([]string{options.from}, a.in)
	if err != nil {
		return err
	}
	if len(sources) != 1 {
		return fmt.Errorf("%s holds %d templates; name one file", options.from, len(sources))
	}
	namespace := options.targetNamespace
	if cmd.Flags().Changed("namespace") {
		namespace = a.namespace
	}
	lookup, err := variableLookup(cmd, name, namespace, options.settings)
	if err != nil {
		return err
	}
	if options.list {
		return a.listVariables(sources[0], lookup)
	}
	text, problems := manifest.Fill(sources[0], lookup)
	if err := a.report(&input{problems: problems}); err != nil {
		return err
	}
	if namespace != "" {
		if text, err = manifest.InNamespace(text, namespace); err != nil {
			return err
		}
	}
	_, err = a.out.Write(text)
	return err
}

// variableLookup tries flags, then the environment, then the flags' defaults.
func variableLookup(cmd *cobra.Command, name, namespace string, settings []string) (func(string) (string, bool), error) {
	given := map[string]string{"CLUSTER_NAME": name}
	fallbacks := map[string]string{"NAMESPACE": "default"}
	if namespace != "" {
		given["NAMESPACE"] = namespace
	}
	for _, v := range variableFlags {
		if flag := cmd.Flags().Lookup(v.flag); flag.Changed {
			given[v.variable] = flag.Value.String()
		} else if v.fallback != "" {
			fallbacks[v.variable] = v.fallback
		}
	}
	for _, setting := range settings {
		variable, value, found := strings.Cut(setting, "=")
		if !found {
			return nil, errors.New("a --set has no '='; write it as NAME=VALUE")
		}
		given[variable] = value
	}
	return func(variable string) (string, bool) {
		if value, found := given[variable]; found {
			return value, true
		}
		if value, found := os.LookupEnv(variable); found {
			return value, true
		}
		value, found := fallbacks[variable]
		return value, found
	}, nil
}

// listVariables never prints a value, which may be a secret.
func (a *app) listVariables(template manifest.Source, lookup func(string) (string, bool)) error {
	variables, problems := manifest.Variables(template)
	for _, variable := range variables {
		state := fmt.Sprintf("optional, defaults to %q", variable.Default)
		if _, set := lookup(variable.Name); set {
			state = "set"
		} else if variable.Required {
			state = "required"
		}
		a.out.Sayf("%-40s %s", variable.Name, state)
	}
	return a.report(&input{problems: problems})
}
