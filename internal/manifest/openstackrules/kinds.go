// Package openstackrules holds the defaults and checks of the OpenStack provider's kinds.
package openstackrules

import "github.com/bulkhead/bulkhead/internal/manifest/rules"

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind { return nil }
