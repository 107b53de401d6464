package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/bulkhead/bulkhead/internal/fault"
)

var parameterLookup = &lookup[string]{}

// parameter returns the value of a plain SSM parameter, or the empty string if there is none.
func (a *Account) parameter(ctx context.Context, name string) (string, error) {
	value, _, err := parameterLookup.in(a).find(ctx, name, func(value string) bool { return value != "" }, func() (string, error) {
		out, err := ssm.NewFromConfig(a.config).GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
		if err != nil {
			return "", fault.Ignore(Plain(err), fault.NotFound)
		}
		return aws.ToString(present(out.Parameter).Value), nil
	})
	return value, err
}
