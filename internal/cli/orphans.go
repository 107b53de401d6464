package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/wait"

	awscloud "github.com/bulkhead/bulkhead/internal/cloud/aws"
	openstackcloud "github.com/bulkhead/bulkhead/internal/cloud/openstack"
	"github.com/bulkhead/bulkhead/internal/contract"
	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
	awsprovider "github.com/bulkhead/bulkhead/internal/provider/aws"
	openstackprovider "github.com/bulkhead/bulkhead/internal/provider/openstack"
)

type orphansFlags struct {
	changeFlags
	region, cloudsYAML, cloud, caCert string
	delete, owner, output             string
}

func (a *app) orphansCommand() *cobra.Command {
	var flags orphansFlags
	cmd := &cobra.Command{
		Use:   "orphans [--delete CLUSTER]",
		Short: "Find cloud resources that Bulkhead made and this store does not know",
		Long: `Find, from tags alone, what Bulkhead made in one region of an AWS account or an OpenStack project and this store does not know.

The clusters of another store look the same as those of a lost one.`,
		Example: `  bulkhead orphans --region eu-west-1
  bulkhead orphans --region eu-west-1 --delete demo
  bulkhead orphans --clouds-yaml clouds.yaml --cloud production`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("delete") && flags.delete == "" {
				return errors.New("--delete takes the name of the cluster to delete")
			}
			return a.inSession(cmd.Context(), func(s *session) error { return s.orphans(cmd.Context(), flags) })
		},
	}
	cmd.Flags().StringVar(&flags.region, "region", "", "region to search (default: that of the AWS settings, or of clouds.yaml)")
	cmd.Flags().StringVar(&flags.cloudsYAML, "clouds-yaml", "", "search OpenStack, with the credentials in this file")
	cmd.Flags().StringVar(&flags.cloud, "cloud", "openstack", "entry of --clouds-yaml")
	cmd.Flags().StringVar(&flags.caCert, "cacert", "", "file of the certificates that OpenStack's are signed with")
	cmd.Flags().StringVar(&flags.delete, "delete", "", "delete all that this cluster has, named as NAME or NAMESPACE/NAME")
	cmd.Flags().StringVar(&flags.owner, "owner", "", "keep to this owner id, where several clusters had one name")
	addChoice(cmd, &flags.output, "output", "o", "form of the list", "text", "json")
	flags.add(cmd)
	return cmd
}

func (s *session) estate(ctx context.Context, flags orphansFlags) (contract.Estate, error) {
	clouds, err := s.clouds(flags.delete != "")
	if err != nil {
		return nil, err
	}
	if flags.cloudsYAML == "" {
		account, err := clouds.AWS.Connect(ctx, awscloud.Identity{}, flags.region)
		return awsprovider.Estate{Account: account}, err
	}
	credentials := openstackcloud.Credentials{Cloud: flags.cloud, Region: flags.region}
	if credentials.CloudsYAML, err = os.ReadFile(flags.cloudsYAML); err == nil && flags.caCert != "" {
		credentials.CACert, err = os.ReadFile(flags.caCert)
	}
	if err != nil {
		return nil, err
	}
	account, err := clouds.OpenStack.Connect(ctx, credentials)
	return openstackprovider.Estate{Account: account}, err
}

func (s *session) orphans(ctx context.Context, flags orphansFlags) error {
	if s.sandbox && flags.delete != "" && s.driven() {
		return errors.New("another process is running the sandbox's clouds; stop it first")
	}
	s.announceSandbox()
	estate, err := s.estate(ctx, flags)
	if err != nil {
		return err
	}
	found, err := engine.Orphans(ctx, estate, s.snapshot)
	if err != nil {
		return err
	}
	found = slices.DeleteFunc(found, func(o contract.Orphan) bool {
		named := flags.delete == "" || o.Cluster == flags.delete || strings.HasSuffix(o.Cluster, "/"+flags.delete)
		return !named || (flags.owner != "" && o.Owner != flags.owner)
	})
	if err := s.printOrphans(found, flags.output); err != nil || flags.delete == "" {
		return err
	}
	switch len(found) {
	case 0:
		return fmt.Errorf("no orphan here belongs to a cluster named %q; run this without --delete to list them", flags.delete)
	case 1:
	default:
		return fmt.Errorf("%d clusters were named %q; choose one with --owner", len(found), flags.delete)
	}
	s.notices.Sayf("If another store runs this cluster, deleting its resources destroys it.")
	if err := s.confirm(ctx, flags.yes, "Delete all this?"); err != nil {
		return err
	}
	return s.clearOrphan(ctx, estate, found[0], flags.timeout)
}

func (s *session) printOrphans(found []contract.Orphan, output string) error {
	if output == "json" {
		return s.printJSON(append([]contract.Orphan{}, found...))
	}
	if len(found) == 0 {
		s.notices.Sayf("No orphans found.")
	}
	for _, orphan := range found {
		s.out.Sayf("Cluster %s, owner %s", orphan.Cluster, orphan.Owner)
		for _, resource := range orphan.Resources {
			s.out.Sayf("  %s %s", resource.Kind, resource.ID)
		}
	}
	return nil
}

func (s *session) clearOrphan(ctx context.Context, estate contract.Estate, orphan contract.Orphan, timeout time.Duration) error {
	said, start := "", time.Now()
	err := wait.PollUntilContextCancel(ctx, 2*s.poll(), true, func(ctx context.Context) (bool, error) {
		waiting, err := estate.Clear(ctx, orphan)
		switch {
		case fault.IsPermanent(err) || (err == nil && waiting == ""):
			return true, err
		case err != nil:
			waiting = err.Error()
		}
		if timeout > 0 && time.Since(start) > timeout {
			return false, fmt.Errorf("after %s, still waiting for %s; run the same command again to resume", timeout, waiting)
		}
		if waiting != said {
			said = waiting
			s.notices.Sayf("Waiting for %s", waiting)
		}
		return false, nil
	})
	if err == nil {
		s.notices.Sayf("Deleted the resources of cluster %s.", orphan.Cluster)
	}
	return err
}
