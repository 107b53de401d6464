// Package inventoryrules holds the defaults and checks of the EKS inventory's kind.
package inventoryrules

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	inventoryv1 "github.com/bulkhead/bulkhead/api/inventory/v1alpha1"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
)

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind {
	return []rules.Kind{{
		Object: &inventoryv1.AWSAdapterConfig{}, AddToScheme: inventoryv1.AddToScheme, Validate: validate,
		Fields: []rules.Field{{Path: "spec.name", Support: rules.Implemented}, {Path: "spec.region", Support: rules.Implemented}},
	}}
}

func validate(obj, _ client.Object, found *rules.Findings) {
	config, ok := obj.(*inventoryv1.AWSAdapterConfig)
	if !ok {
		return
	}
	if err := CheckName(config.Spec.Name); err != nil {
		found.Refuse(field.NewPath("spec", "name"), "%v", err)
	}
	if err := CheckRegion(config.Spec.Region); err != nil {
		found.Refuse(field.NewPath("spec", "region"), "%v", err)
	}
}

var (
	clusterName = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,99}$`)
	regionName  = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
)

// CheckName says what is wrong with the name of an EKS cluster.
func CheckName(name string) error {
	if !clusterName.MatchString(name) {
		return fmt.Errorf("%q cannot be an EKS cluster's name; give the name itself, not an ARN: up to 100 letters, digits, hyphens and underscores", name)
	}
	return nil
}

// CheckRegion says what is wrong with the name of a region.
func CheckRegion(region string) error {
	if !regionName.MatchString(region) {
		return fmt.Errorf("%q is not an AWS region; use a name such as us-west-2", region)
	}
	return nil
}
