package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/api/meta"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/inventoryrules"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
	"github.com/bulkhead/bulkhead/internal/provider/aws/inventory"
)

// exitIncomplete means that an inventory was printed, but has gaps.
const exitIncomplete exitCode = 3

type inventoryOptions struct {
	region, output string
	all            bool
}

func (a *app) inventoryCommand() *cobra.Command {
	var options inventoryOptions
	eks := &cobra.Command{
		Use:   "eks NAME|--all",
		Short: "Print what policies need to know of EKS clusters",
		Long: `Read EKS clusters once, and print each as an AWSAdapterConfig for Kyverno. It only reads, and needs no store.

The exit code is 0 for a complete inventory, 3 for one with gaps, and 1 if there is nothing to print.`,
		Example: `  bulkhead inventory eks --all --region us-west-2
  bulkhead inventory eks shop --region us-west-2 -o yaml | kyverno apply examples/inventory/policies --resource -`,
		Args:              expect(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := options.check(names); err != nil {
				return err
			}
			return a.takeInventory(cmd.Context(), names, options)
		},
	}
	eks.Flags().StringVar(&options.region, "region", "", "AWS region (default: that of the AWS settings)")
	eks.Flags().BoolVar(&options.all, "all", false, "read every cluster in the region")
	addChoice(eks, &options.output, "output", "o", "form of the output", "table", "yaml", "json")
	return parentCommand("inventory", "Print facts about EKS clusters, for policies", eks)
}

func (o inventoryOptions) check(names []string) error {
	if o.all == (len(names) > 0) {
		return errors.New("name one cluster, or pass --all")
	}
	var problems []error
	for _, name := range names {
		problems = append(problems, inventoryrules.CheckName(name))
	}
	if o.region != "" {
		problems = append(problems, inventoryrules.CheckRegion(o.region))
	}
	return errors.Join(problems...)
}

func (a *app) takeInventory(ctx context.Context, names []string, options inventoryOptions) error {
	clouds, err := a.clouds(false)
	if err != nil {
		return err
	}
	a.announceSandbox()
	configs, err := readInventory(ctx, clouds, options.region, names)
	if err != nil {
		return err
	}
	if !options.all && completeness(configs[0]).reason == inventoryv1.ReasonClusterNotFound {
		return errors.New(completeness(configs[0]).message)
	}
	// Under --all, a cluster that is not found was deleted since the list.
	configs = slices.DeleteFunc(configs, func(c *inventoryv1.AWSAdapterConfig) bool {
		c.Namespace = a.namespace
		return completeness(c).reason == inventoryv1.ReasonClusterNotFound
	})
	if len(configs) == 0 {
		a.notices.Sayf("No EKS clusters found in %s.", cmp.Or(options.region, "the default region"))
		return nil
	}
	write := map[string]func(io.Writer, []*inventoryv1.AWSAdapterConfig) error{
		"table": writeInventoryTable, "yaml": writeInventoryYAML, "json": writeInventoryJSON,
	}[options.output]
	if err := write(a.out, configs); err != nil {
		return err
	}
	return a.reportGaps(configs)
}

// readInventory gives a sandbox the cluster that is asked for, or a sample if it would list none.
func readInventory(ctx context.Context, clouds *engine.Clouds, region string, names []string) ([]*inventoryv1.AWSAdapterConfig, error) {
	if clouds.Stock == nil {
		return inventory.Read(ctx, clouds.AWS, region, names...)
	}
	region = cmp.Or(region, "us-east-1")
	if len(names) == 0 {
		if configs, err := inventory.Read(ctx, clouds.AWS, region); err != nil || len(configs) > 0 {
			return configs, err
		}
		names = []string{"sample"}
	}
	clouds.Stock(ctx, manifest.NewSet(), &inventoryv1.AWSAdapterConfig{Spec: inventoryv1.AWSAdapterConfigSpec{Name: names[0], Region: region}})
	return inventory.Read(ctx, clouds.AWS, region, names...)
}

type inventoryVerdict struct{ reason, message string }

func completeness(config *inventoryv1.AWSAdapterConfig) inventoryVerdict {
	condition := meta.FindStatusCondition(config.Status.Conditions, inventoryv1.CompleteCondition)
	return inventoryVerdict{condition.Reason, condition.Message}
}

func (a *app) reportGaps(configs []*inventoryv1.AWSAdapterConfig) (incomplete error) {
	denied := false
	for _, config := range configs {
		verdict := completeness(config)
		if verdict.reason == inventoryv1.ReasonComplete {
			continue
		}
		incomplete = exitIncomplete
		if len(config.Status.StaleSections) == 0 {
			a.notices.Sayf("Incomplete: %s: %s", config.Spec.Name, verdict.message)
		}
		for _, section := range config.Status.StaleSections {
			a.notices.Sayf("Incomplete: %s: could not read %s: %s", config.Spec.Name, section.Name, section.Error)
			denied = denied || strings.Contains(section.Error, "AccessDenied") || strings.Contains(section.Error, "UnauthorizedOperation")
		}
	}
	if denied {
		a.notices.Sayf("Allow the denied calls: Bulkhead's examples/inventory/iam-policy.json lists all that the inventory makes.")
	}
	return incomplete
}

// writeInventoryYAML prints separate documents, because Kyverno passes a List without looking inside.
func writeInventoryYAML(w io.Writer, configs []*inventoryv1.AWSAdapterConfig) error {
	var documents []*yaml.Node
	for _, config := range configs {
		form, err := jsonform.Encode(config)
		if err != nil {
			return err
		}
		documents = append(documents, yamldoc.Node(form))
	}
	return yamldoc.Write(w, documents)
}

func writeInventoryJSON(w io.Writer, configs []*inventoryv1.AWSAdapterConfig) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	for _, config := range configs {
		if err := encoder.Encode(config); err != nil {
			return err
		}
	}
	return nil
}

func writeInventoryTable(w io.Writer, configs []*inventoryv1.AWSAdapterConfig) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "NAME\tREGION\tSTATUS\tVERSION\tNODE GROUPS\tINSTANCES\tCOMPLETE")
	for _, config := range configs {
		cluster, instances := config.Status.EKSCluster, 0
		for _, reservation := range cluster.Compute.Reservations {
			instances += len(reservation.Instances)
		}
		count := func(section string, n int) string {
			if n == 0 && slices.ContainsFunc(config.Status.StaleSections, func(s inventoryv1.StaleSection) bool { return s.Name == section }) {
				return ""
			}
			return strconv.Itoa(n)
		}
		cells := []string{
			cluster.Name, cluster.Region, cluster.Status, cluster.KubernetesVersion,
			count("nodeGroups", len(cluster.Compute.NodeGroups)), count("instances", instances),
			strconv.FormatBool(completeness(config).reason == inventoryv1.ReasonComplete),
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(ui.Plain(cell), "unknown")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
