package eksfacts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecr"
	ecrtypes "github.com/aws/aws-sdk-go-v2/service/ecr/types"
	"github.com/aws/aws-sdk-go-v2/service/inspector2"
	inspectortypes "github.com/aws/aws-sdk-go-v2/service/inspector2/types"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
)

// Scanning says what Amazon Inspector scans. Nil is unknown.
type Scanning struct{ EC2, ECR *bool }

// Scanning returns Inspector's state, from a read at most maxAge old.
func (r *Reader) Scanning(ctx context.Context, maxAge time.Duration) (Scanning, error) {
	return r.scanning.get(ctx, maxAge)
}

func (r *Reader) readScanning(ctx context.Context) (Scanning, error) {
	const action = "BatchGetAccountStatus"
	// Naming no account means the caller's own.
	out, err := r.inspector.BatchGetAccountStatus(ctx, &inspector2.BatchGetAccountStatusInput{AccountIds: sorted([]string{r.account.ID()})})
	switch {
	case err != nil:
		return Scanning{}, plain(err)
	case len(out.Accounts) > 0:
		state := present(out.Accounts[0].ResourceState)
		return Scanning{EC2: scans(state.Ec2), ECR: scans(state.Ecr)}, nil
	case len(out.FailedAccounts) > 0:
		return Scanning{}, fmt.Errorf("%s: %s: %s", action, out.FailedAccounts[0].ErrorCode, present(out.FailedAccounts[0].ErrorMessage))
	}
	return Scanning{}, lacking(action, "the account")
}

func scans(state *inspectortypes.State) *bool {
	if present(state).Status == "" {
		return nil
	}
	return new(state.Status == inspectortypes.StatusEnabled)
}

// Repositories returns the region's ECR repositories, from a read at most maxAge old.
func (r *Reader) Repositories(ctx context.Context, maxAge time.Duration) ([]inventoryv1.ECRRepository, error) {
	return r.repositories.get(ctx, maxAge)
}

func (r *Reader) readRepositories(ctx context.Context) ([]inventoryv1.ECRRepository, error) {
	pages := ecr.NewDescribeRepositoriesPaginator(r.ecr, &ecr.DescribeRepositoriesInput{MaxResults: new(int32(1000))})
	all, err := allPages(ctx, pages, func(page *ecr.DescribeRepositoriesOutput) []inventoryv1.ECRRepository {
		return each(page.Repositories, repositoryFrom)
	})
	slices.SortStableFunc(all, func(a, b inventoryv1.ECRRepository) int { return cmp.Compare(a.RepositoryName, b.RepositoryName) })
	return all, err
}

func repositoryFrom(in ecrtypes.Repository) inventoryv1.ECRRepository {
	out := inventoryv1.ECRRepository{RepositoryName: present(in.RepositoryName), RepositoryURI: present(in.RepositoryUri)}
	// A repository with exclusions has tags that can be overwritten, whichever way round it lists them.
	if in.ImageTagMutability != "" {
		out.ImageTagMutable = new(in.ImageTagMutability != ecrtypes.ImageTagMutabilityImmutable)
	}
	return out
}
