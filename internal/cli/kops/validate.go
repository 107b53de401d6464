package kops

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/bulkhead/bulkhead/internal/kops/operate"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
)

func (k *commands) validate() *cobra.Command {
	var patience, interval time.Duration
	var count int
	cmd := &cobra.Command{
		Use: "cluster [CLUSTER]", Short: "Check groups, nodes and critical pods; exit with 2 if any is not ready", Args: cobra.MaximumNArgs(1),
		Example: "  bulkhead kops validate cluster --wait 10m",
	}
	output := addFormat(cmd)
	cmd.Flags().DurationVar(&patience, "wait", 0, "keep checking for this long, until the cluster is healthy")
	cmd.Flags().DurationVar(&interval, "interval", 10*time.Second, "time between two checks")
	cmd.Flags().IntVar(&count, "count", 1, "checks in a row that must pass")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cluster, err := k.connect(cmd.Context(), args)
		if err != nil {
			return err
		}
		groups, err := groupsNamed(cmd.Context(), cluster, nil)
		if err != nil {
			return err
		}
		var result operate.Validation
		passed, end := 0, time.Now().Add(patience)
		err = wait.PollUntilContextCancel(cmd.Context(), max(interval, time.Second), true, func(ctx context.Context) (bool, error) {
			if result, err = k.check(ctx, cluster, groups); err == nil && len(result.Failures) == 0 {
				passed++
				return passed >= count, nil
			}
			passed = 0
			if time.Now().Before(end) {
				return false, nil
			}
			return true, err
		})
		if err != nil {
			return err
		}
		if *output == "table" {
			err = k.validationTables(cluster, groups, result)
		} else {
			err = k.printValue(*output, result)
		}
		if err == nil && len(result.Failures) > 0 {
			return ErrUnhealthy
		}
		return err
	}
	return cmd
}

func (k *commands) check(ctx context.Context, cluster *operate.Cluster, groups []*statestore.Group) (operate.Validation, error) {
	if cluster.Kubernetes == nil {
		if err := k.reach(ctx, cluster); err != nil {
			return operate.Validation{}, fmt.Errorf("the cluster cannot be reached: %w", err)
		}
	}
	return cluster.Validate(ctx, groups)
}

func (k *commands) validationTables(cluster *operate.Cluster, groups []*statestore.Group, result operate.Validation) error {
	k.out.Sayf("INSTANCE GROUPS")
	if err := k.groupTable(cluster, groups, "SUBNETS"); err != nil {
		return err
	}
	var nodes, failures [][]any
	for _, node := range result.Nodes {
		nodes = append(nodes, []any{node.Name, node.Role, node.Status})
	}
	fmt.Fprint(k.out, "\nNODE STATUS\n")
	if err := k.table("NAME ROLE READY", nodes); err != nil {
		return err
	}
	fmt.Fprintln(k.out)
	if len(result.Failures) == 0 {
		k.out.Sayf("Your cluster %s is ready", cluster.Name)
		return nil
	}
	for _, failure := range result.Failures {
		failures = append(failures, []any{failure.Kind, failure.Name, failure.Message})
	}
	k.out.Sayf("VALIDATION ERRORS")
	defer fmt.Fprint(k.out, "\nValidation Failed\n")
	return k.table("KIND NAME MESSAGE", failures)
}
