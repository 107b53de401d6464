package aws

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// Account is one region of one AWS account, as one identity sees it. It is safe for concurrent use.
// Values that it returns may be shared with other callers, so their maps and slices must not be changed.
type Account struct {
	id, partition string
	config        aws.Config

	ec2     *ec2.Client
	elb     *elb.Client
	elbv2   *elbv2.Client
	iam     *iam.Client
	scaling *autoscaling.Client
	secrets *secretsmanager.Client

	// views holds a *view[T] for each *source[T] in use.
	views sync.Map

	balancerTags, targetGroupTags, classicTags tagMemo
}

func newAccount(cfg aws.Config, id, callerARN string) *Account {
	partition := "aws"
	if parts := strings.Split(callerARN, ":"); len(parts) > 1 && parts[1] != "" {
		partition = parts[1]
	}
	return &Account{
		id: id, partition: partition, config: cfg,
		ec2:     ec2.NewFromConfig(cfg),
		elb:     elb.NewFromConfig(cfg),
		elbv2:   elbv2.NewFromConfig(cfg),
		iam:     iam.NewFromConfig(cfg),
		scaling: autoscaling.NewFromConfig(cfg),
		secrets: secretsmanager.NewFromConfig(cfg),
	}
}

// ID returns the account's number.
func (a *Account) ID() string { return a.id }

// Partition returns the second part of the account's ARNs, such as "aws" or "aws-cn".
func (a *Account) Partition() string { return a.partition }

// Region returns the region's name.
func (a *Account) Region() string { return a.config.Region }

// Config lets sub-packages make clients for other services. Their calls share
// the account's budget, and their errors come classified.
func (a *Account) Config() aws.Config { return a.config.Copy() }

// pageSize is the most that EC2's lists accept, unless a call says otherwise.
const pageSize = 1000

type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// allPages reads a list to its end.
func allPages[Page, Options, T any](ctx context.Context, pages pager[Page, Options], items func(Page) []T) ([]T, error) {
	var all []T
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, Plain(err)
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// each converts every item of a list.
func each[From, To any](items []From, convert func(From) To) []To {
	var converted []To
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// optional turns a zero value into an omitted field.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// sorted returns the distinct, non-empty values in order.
func sorted(values []string) []string {
	values = slices.DeleteFunc(slices.Clone(values), func(value string) bool { return value == "" })
	if len(values) == 0 {
		return nil
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// exactly is an EC2 filter that matches the values as they are, without wildcards.
func exactly(name string, values ...string) ec2types.Filter {
	return ec2types.Filter{Name: &name, Values: each(values, wildcardEscaper.Replace)}
}

var wildcardEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`)

// present returns a part of a reply, or its zero value if the reply lacks it.
func present[T any](part *T) (value T) {
	if part != nil {
		value = *part
	}
	return value
}
