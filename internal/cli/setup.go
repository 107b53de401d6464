package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/bulkhead/bulkhead/internal/cloud/aws"
	"github.com/bulkhead/bulkhead/internal/provider/aws/setup"
	"github.com/bulkhead/bulkhead/internal/server/statedir"
)

func (a *app) setupCommand() *cobra.Command {
	return parentCommand("setup", "Prepare a cloud account for its first cluster", a.setupAWSCommand())
}

func (a *app) setupAWSCommand() *cobra.Command {
	var printOnly, yes bool
	var region string
	cmd := &cobra.Command{
		Use:   "aws",
		Short: "Create the IAM roles and instance profiles that cluster templates name",
		Example: `  # Once for each account, with credentials that may change IAM
  bulkhead setup aws

  # Change nothing, and print the same as a CloudFormation template
  bulkhead setup aws --print`,
		Args: expect(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if printOnly {
				_, err := a.out.Write(setup.Template())
				return err
			}
			return a.setUpAWS(cmd.Context(), region, yes)
		},
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print a CloudFormation template instead; needs no credentials")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "go ahead without asking")
	cmd.Flags().StringVar(&region, "region", "", "any region of the account's partition (default from the AWS settings)")
	return cmd
}

func (a *app) setUpAWS(ctx context.Context, region string, yes bool) error {
	if a.sandbox {
		a.announceSandbox()
		release, err := a.holdSandbox()
		if err != nil {
			return err
		}
		defer release()
	}
	clouds, err := a.clouds(true)
	if err != nil {
		return err
	}
	account, err := clouds.AWS.Connect(ctx, aws.Identity{}, region)
	if err != nil {
		return err
	}
	changes, err := setup.Plan(ctx, account)
	if err != nil {
		return err
	}
	if len(changes.Actions()) == 0 {
		a.out.Sayf("No changes: account %s is set up.", account.ID())
		return nil
	}
	a.out.Sayf("Account %s", account.ID())
	a.out.Actions(changes.Actions())
	if err := a.confirm(ctx, yes, "Make these changes?"); err != nil {
		return err
	}
	if err := changes.Apply(ctx); err != nil {
		return err
	}
	a.out.Sayf("Account %s is set up.", account.ID())
	return nil
}

// holdSandbox makes this process the only one that changes the simulated clouds, since each saves its own copy.
func (a *app) holdSandbox() (release func(), err error) {
	dir, err := a.dir()
	if err != nil {
		return nil, err
	}
	if _, err := dir.Prepare(); err != nil {
		return nil, err
	}
	if release, err = dir.Claim(statedir.Controllers); release == nil && err == nil {
		return nil, errors.New("another command is changing this sandbox; run this one once it has ended")
	}
	return release, err
}
