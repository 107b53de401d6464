package kops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/kops/operate"
	"github.com/bulkhead/bulkhead/internal/kops/statestore"
	"github.com/bulkhead/bulkhead/internal/provider/aws/scaling"
)

var groupAliases = []string{"ig", "instancegroup", "instancegroups"}

// format is the value of --output.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "table|yaml|json" }

func (f *format) Set(value string) error {
	if value != "table" && value != "yaml" && value != "json" {
		return errors.New("choose one of table, yaml, json")
	}
	*f = format(value)
	return nil
}

func addFormat(cmd *cobra.Command) *format {
	output := new(format("table"))
	cmd.Flags().VarP(output, "output", "o", "form of the output")
	return output
}

func (k *commands) printValue(output format, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if text = append(text, '\n'); err == nil && output == "yaml" {
		text, err = yaml.JSONToYAML(text)
	}
	if err == nil {
		_, err = k.out.Write(text)
	}
	return err
}

// printDocuments prints one JSON object for one document and a list for several, as kops does.
func (k *commands) printDocuments(output format, documents []statestore.Document) error {
	objects := []any{}
	for i, document := range documents {
		if objects = append(objects, document.Object); output != "yaml" {
			continue
		}
		text, err := document.YAML()
		if err != nil {
			return err
		}
		if i > 0 {
			fmt.Fprint(k.out, "\n---\n\n")
		}
		fmt.Fprintf(k.out, "%s", text)
	}
	if output == "yaml" {
		return nil
	} else if len(objects) == 1 {
		return k.printValue(output, objects[0])
	}
	return k.printValue(output, objects)
}

// named reads the items with the given names. One that cannot be read does not hide the others.
func named[T any](names []string, all func() ([]T, error), one func(string) (T, error)) (items []T, err error) {
	if len(names) == 0 {
		return all()
	}
	for _, name := range names {
		item, readErr := one(name)
		if err = errors.Join(err, readErr); readErr == nil {
			items = append(items, item)
		}
	}
	return items, err
}

func groupsNamed(ctx context.Context, cluster *operate.Cluster, names []string) ([]*statestore.Group, error) {
	return named(names,
		func() ([]*statestore.Group, error) { return cluster.Store.Groups(ctx, cluster.Cluster) },
		func(name string) (*statestore.Group, error) { return cluster.Store.Group(ctx, cluster.Cluster, name) })
}

func (k *commands) getClusters() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clusters [CLUSTER]...", Aliases: []string{"cluster"}, Short: "List the clusters in the state store",
		Example: "  bulkhead kops get clusters --state s3://shop-state",
	}
	output := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		ctx := cmd.Context()
		store, err := k.store(ctx)
		if err != nil {
			return err
		}
		if len(names) == 0 && k.namedCluster() != "" {
			names = []string{k.namedCluster()}
		}
		clusters, err := named(names,
			func() ([]*statestore.Cluster, error) { return store.Clusters(ctx) },
			func(name string) (*statestore.Cluster, error) { return store.Cluster(ctx, name) })
		if len(clusters) == 0 {
			return cmp.Or(err, fmt.Errorf("no clusters found in %s", store))
		}
		var rows [][]any
		var documents []statestore.Document
		for _, cluster := range clusters {
			rows, documents = append(rows, []any{cluster.Name, cluster.Spec.CloudProvider, strings.Join(cluster.Zones(), ",")}), append(documents, cluster.Document)
		}
		if *output != "table" {
			return errors.Join(k.printDocuments(*output, documents), err)
		}
		return errors.Join(k.table("NAME CLOUD ZONES", rows), err)
	}
	return cmd
}

func (k *commands) getGroups() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ig [GROUP]...", Aliases: groupAliases[1:], Short: "List a cluster's instance groups",
		Example: "  bulkhead kops get ig --name shop.example.com\n  bulkhead kops get ig blue -o yaml",
	}
	output := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		cluster, err := k.open(cmd.Context(), nil)
		if err != nil {
			return err
		}
		groups, err := groupsNamed(cmd.Context(), cluster, names)
		if len(groups) == 0 {
			return cmp.Or(err, fmt.Errorf("cluster %s has no instance groups", cluster.Name))
		}
		if *output == "table" {
			return errors.Join(k.groupTable(cluster, groups, "ZONES"), err)
		}
		var documents []statestore.Document
		for _, group := range groups {
			documents = append(documents, group.Document)
		}
		return errors.Join(k.printDocuments(*output, documents), err)
	}
	return cmd
}

// groupTable ends with the column ZONES or SUBNETS.
func (k *commands) groupTable(cluster *operate.Cluster, groups []*statestore.Group, last string) error {
	size := func(n *int32) any {
		if n == nil {
			return "-"
		}
		return *n
	}
	var rows [][]any
	for _, group := range groups {
		places := group.Spec.Subnets
		if last == "ZONES" {
			places = cluster.ZonesOf(group)
		}
		role := cmp.Or(string(group.Role()), group.Spec.Role)
		rows = append(rows, []any{group.Name, role, group.Spec.MachineType, size(group.Spec.MinSize), size(group.Spec.MaxSize), strings.Join(places, ",")})
	}
	return k.table("NAME ROLE MACHINETYPE MIN MAX "+last, rows)
}

// instance has the JSON form of kops.
type instance struct {
	ID          string   `json:"id"`
	NodeName    string   `json:"nodeName,omitempty"`
	Status      string   `json:"status"`
	Roles       []string `json:"roles"`
	InternalIP  string   `json:"internalIP"`
	ExternalIP  string   `json:"externalIP"`
	Group       string   `json:"instanceGroup"`
	MachineType string   `json:"machineType"`
	State       string   `json:"state"`
}

func instanceOf(group operate.Group, member operate.Member) instance {
	row := instance{
		ID: member.ID, Status: "UpToDate", Roles: []string{group.Role().Lower()}, Group: group.Name,
		InternalIP: member.Instance.PrivateIP, ExternalIP: member.Instance.PublicIP, MachineType: member.Instance.Type,
	}
	if member.Node != nil {
		row.NodeName = member.Node.Name
	}
	if group.Scaling != nil {
		row.Group = group.Scaling.Name
	}
	if member.Place == scaling.Detached {
		row.Status = "Detached"
	} else if member.Outdated {
		row.Status = "NeedsUpdate"
	}
	if member.Place == scaling.Warm {
		row.State = "WarmPool"
	}
	return row
}

func (k *commands) getInstances() *cobra.Command {
	cmd := &cobra.Command{
		Use: "instances [CLUSTER]", Aliases: []string{"instance"}, Short: "List a cluster's instances", Args: cobra.MaximumNArgs(1),
		Example: "  bulkhead kops get instances --name shop.example.com",
	}
	output := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		cluster, err := k.connect(ctx, args)
		if err != nil {
			return err
		}
		if err := k.reach(ctx, cluster); err != nil {
			k.notices.Sayf("Node names are missing, since the cluster cannot be reached: %v", err)
		}
		stored, readErr := groupsNamed(ctx, cluster, nil)
		groups, err := cluster.Observe(ctx, stored...)
		if err != nil {
			return err
		}
		instances, rows := []instance{}, [][]any{}
		for _, group := range groups {
			for _, member := range group.Members {
				i := instanceOf(group, member)
				instances, rows = append(instances, i), append(rows, []any{i.ID, i.NodeName, i.Status, i.Roles[0], i.State, i.InternalIP, i.ExternalIP, i.Group, i.MachineType})
			}
		}
		if *output != "table" {
			return errors.Join(k.printValue(*output, instances), readErr)
		}
		return errors.Join(k.table("ID NODE-NAME STATUS ROLES STATE INTERNAL-IP EXTERNAL-IP INSTANCE-GROUP MACHINE-TYPE", rows), readErr)
	}
	return cmd
}
