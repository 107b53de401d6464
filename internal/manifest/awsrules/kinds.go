// Package awsrules holds the defaults and checks of the AWS provider's kinds.
package awsrules

import "github.com/bulkhead/bulkhead/internal/manifest/rules"

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind { return nil }
