package kops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/kops/operate"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
)

func (k *commands) update() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "cluster [CLUSTER]", Short: "Apply changed sizes and machine types, and name the changes that need kops", Args: cobra.MaximumNArgs(1),
		Example: "  bulkhead kops update cluster\n  bulkhead kops update cluster --yes",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			cluster, err := k.connect(ctx, args)
			if err != nil {
				return err
			}
			groups, readErr := groupsNamed(ctx, cluster, nil)
			update, err := cluster.PlanUpdate(ctx, groups)
			if err != nil {
				return err
			}
			k.out.Actions(update.Actions)
			for _, change := range update.Beyond {
				k.out.Sayf("Needs kops: %s", change)
			}
			switch {
			case len(update.Actions) == 0 && len(update.Beyond) == 0:
				k.out.Sayf("No changes need to be applied")
			case len(update.Actions) == 0:
			case !yes:
				k.out.Sayf("Must specify --yes to apply changes")
			default:
				if err = cluster.Update(ctx, update); err == nil {
					k.out.Sayf("The changes are applied. Running instances keep their type until 'bulkhead kops rolling-update cluster --yes'.")
				}
			}
			return errors.Join(err, readErr)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "make the changes; without it they are only shown")
	return cmd
}

type rollFlags struct {
	yes, cloudOnly, force       bool
	groups, roles               []string
	drain, validation           time.Duration
	bastion, controlPlane, node time.Duration
}

func (k *commands) roll() *cobra.Command {
	var f rollFlags
	cmd := &cobra.Command{
		Use: "cluster [CLUSTER]", Short: "Drain and replace outdated instances", Args: cobra.MaximumNArgs(1),
		Example: "  bulkhead kops rolling-update cluster\n  bulkhead kops rolling-update cluster --instance-group blue --yes",
		RunE:    func(cmd *cobra.Command, args []string) error { return k.runRoll(cmd.Context(), args, f) },
	}
	flags := cmd.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "replace the instances; without it they are only counted")
	flags.BoolVar(&f.cloudOnly, "cloudonly", false, "neither drain nodes nor wait for new ones")
	flags.BoolVar(&f.force, "force", false, "replace up-to-date instances too")
	flags.StringSliceVar(&f.groups, "instance-group", nil, "keep to these groups")
	flags.StringSliceVar(&f.roles, "instance-group-roles", nil, "keep to these roles: control-plane, apiserver, node, bastion")
	flags.DurationVar(&f.drain, "drain-timeout", 15*time.Minute, "how long a roll may stand still; the longer of this and --validation-timeout holds")
	flags.DurationVar(&f.validation, "validation-timeout", 15*time.Minute, "see --drain-timeout")
	flags.DurationVar(&f.bastion, "bastion-interval", 15*time.Second, "least time between two terminations in a bastion group")
	flags.DurationVar(&f.controlPlane, "control-plane-interval", 15*time.Second, "least time between two terminations in a control-plane group")
	flags.DurationVar(&f.controlPlane, "master-interval", 15*time.Second, "older name of --control-plane-interval")
	flags.DurationVar(&f.node, "node-interval", 15*time.Second, "least time between two terminations in a node group")
	return cmd
}

func (k *commands) runRoll(ctx context.Context, args []string, f rollFlags) error {
	var roles []statestore.Role
	for _, word := range f.roles {
		if roles = append(roles, statestore.ParseRole(word)); statestore.ParseRole(word) == "" {
			return fmt.Errorf("%q is not a role; choose from control-plane, apiserver, node and bastion", word)
		}
	}
	cluster, err := k.connect(ctx, args)
	if err != nil {
		return err
	}
	if !f.cloudOnly {
		if err := k.reach(ctx, cluster); err != nil {
			return fmt.Errorf("the cluster cannot be reached: %w; pass --cloudonly to replace instances without draining them", err)
		}
	}
	stored, err := groupsNamed(ctx, cluster, f.groups)
	if err != nil {
		return err
	}
	groups, err := cluster.Observe(ctx, slices.DeleteFunc(stored, func(g *statestore.Group) bool { return len(roles) > 0 && !slices.Contains(roles, g.Role()) })...)
	if err != nil {
		return err
	}
	outdated, err := k.rollTable(groups, f.cloudOnly)
	switch {
	case err != nil:
	case outdated == 0 && !f.force:
		k.out.Sayf("No rolling-update required.")
	case !f.yes:
		k.out.Sayf("Must specify --yes to rolling-update.")
	default:
		err = cluster.Roll(ctx, groups, operate.RollOptions{Force: f.force, Patience: max(f.drain, f.validation), Interval: map[statestore.Role]time.Duration{
			statestore.Bastion: f.bastion, statestore.ControlPlane: f.controlPlane, statestore.APIServer: f.node, statestore.Node: f.node,
		}})
		if err == nil {
			k.out.Sayf("The rolling update of %s is complete.", cluster.Name)
		}
	}
	return err
}

func (k *commands) rollTable(groups []operate.Group, cloudOnly bool) (outdated int, err error) {
	header := "NAME STATUS NEEDUPDATE READY MIN TARGET MAX"
	if !cloudOnly {
		header += " NODES"
	}
	var rows [][]any
	for _, group := range groups {
		if group.Scaling == nil {
			k.notices.Sayf("Group %s has no scaling group, and is left out.", group.Name)
			continue
		}
		old, status := group.Count(operate.Member.NeedsUpdate), "Ready"
		if outdated += old; old > 0 {
			status = "NeedsUpdate"
		}
		current := group.Count(func(m operate.Member) bool { return m.Counts() && !m.Outdated })
		row := []any{group.Name, status, old, current, group.Scaling.Size.Min, group.Size(), group.Scaling.Size.Max}
		if !cloudOnly {
			row = append(row, group.Count(hasNode))
		}
		rows = append(rows, row)
	}
	return outdated, k.table(header, rows)
}

func hasNode(m operate.Member) bool { return m.Node != nil }

func (k *commands) deleteGroup() *cobra.Command {
	var yes, cloudOnly bool
	var patience time.Duration
	cmd := &cobra.Command{
		Use: "ig GROUP", Aliases: groupAliases[1:], Short: "Drain an instance group, and delete it from the cloud and the store", Args: cobra.ExactArgs(1),
		Example: "  bulkhead kops delete ig blue",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			cluster, err := k.connect(ctx, nil)
			if err != nil {
				return err
			}
			if !cloudOnly {
				if err := k.reach(ctx, cluster); err != nil {
					k.notices.Sayf("The cluster cannot be reached, so its nodes will not be drained: %v", err)
				}
			}
			deletion, err := cluster.PlanDeletion(ctx, args[0])
			if err != nil {
				return err
			}
			k.out.Actions(deletion.Actions)
			k.out.Sayf("InstanceGroup %q goes, with %s; %s will be drained first.", args[0], ui.Count(len(deletion.Members), "instance"), ui.Count(deletion.Count(hasNode), "node"))
			if deletion.Role() == statestore.ControlPlane {
				k.notices.Sayf("Warning: its etcd members stay in the cluster's spec; make sure that the others keep a quorum.")
			}
			if !yes {
				if err := k.notices.Confirm(ctx, k.in, "Delete it?"); err != nil {
					return err
				}
			}
			if err = cluster.Delete(ctx, deletion, patience); err == nil {
				k.out.Sayf("Deleted InstanceGroup: %q", args[0])
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().BoolVar(&cloudOnly, "cloudonly", false, "do not drain the nodes")
	cmd.Flags().DurationVar(&patience, "timeout", 15*time.Minute, "how long a drain or a deletion may stand still; 0 waits for ever")
	return cmd
}
