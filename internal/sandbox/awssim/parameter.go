package awssim

import (
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

func init() { handle(getParameter) }

// parameter is a plain SSM parameter. Its ID is its name.
type parameter struct {
	Resource
	Value string
}

func getParameter(r *request, in *ssm.GetParameterInput) (*ssm.GetParameterOutput, error) {
	p := r.account.Parameters[value(in.Name)]
	if p == nil {
		return nil, refuse("ParameterNotFound", "Parameter %s not found.", value(in.Name))
	}
	return &ssm.GetParameterOutput{Parameter: &ssmtypes.Parameter{Name: new(p.ID), Value: new(p.Value), Type: ssmtypes.ParameterTypeString}}, nil
}

// stockParameter supplies a parameter and the image that it names.
func (s *stocker) stockParameter(name, instanceType string) {
	if lacks(s, s.account.Parameters, name) {
		id := "ami-0" + digest(name)[:16]
		s.account.Parameters.add(&parameter{Resource: s.stocked(name), Value: id})
		s.stockImage(id, instanceType)
	}
}
