// Package eksfacts reads what the EKS inventory publishes. It never writes to AWS.
//
// Any part of a reply may be absent. What is absent stays absent in the result, and a
// reply that lacks the very thing asked for is an error. Lists come whole and sorted.
package eksfacts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/inspector2"
	"github.com/aws/smithy-go"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/cloud/aws"
)

// Reader reads one region of one account. It is safe for concurrent use.
// Account-wide results are shared between callers, and must not be changed.
type Reader struct {
	account   *aws.Account
	eks       *eks.Client
	ec2       *ec2.Client
	ecr       *ecr.Client
	inspector *inspector2.Client

	scanning     *shared[Scanning]
	repositories *shared[[]inventoryv1.ECRRepository]
	nodes        *shared[[]Node]
	templates    *shared[[]Node]
}

// New returns a reader whose calls draw on the account's budget.
func New(account *aws.Account) *Reader {
	cfg := account.Config()
	r := &Reader{
		account: account, eks: eks.NewFromConfig(cfg), ec2: ec2.NewFromConfig(cfg), ecr: ecr.NewFromConfig(cfg), inspector: inspector2.NewFromConfig(cfg),
	}
	r.scanning, r.repositories = share(r.readScanning), share(r.readRepositories)
	r.nodes, r.templates = share(r.readNodes), share(r.readTemplates)
	return r
}

// Account returns the account that is read.
func (r *Reader) Account() *aws.Account { return r.account }

type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

func allPages[Page, Options, T any](ctx context.Context, pages pager[Page, Options], items func(Page) []T) ([]T, error) {
	var all []T
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, plain(err)
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

func allNames[Page, Options any](ctx context.Context, pages pager[Page, Options], names func(Page) []string) ([]string, error) {
	all, err := allPages(ctx, pages, names)
	return sorted(all), err
}

// plain drops the SDK's wrapper from an error that the account has worded and classified.
func plain(err error) error {
	if operation, ok := errors.AsType[*smithy.OperationError](err); ok {
		return operation.Err
	}
	return err
}

func lacking(action, what string) error {
	return fmt.Errorf("%s: AWS answered without %s", action, what)
}

func each[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// sorted returns the distinct, non-empty values in order, since AWS's order may change between polls.
func sorted(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" }))))
}

// present returns a part of a reply, or its zero value if the reply lacks it.
func present[T any](part *T) (value T) {
	if part != nil {
		value = *part
	}
	return value
}

// timeText is the form that existing policies know, such as "2024-05-01 09:30:00.5 +0000 UTC".
func timeText(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().String()
}
