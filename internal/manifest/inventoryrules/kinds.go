// Package inventoryrules holds the defaults and checks of the EKS inventory's kind.
package inventoryrules

import "github.com/bulkhead/bulkhead/internal/manifest/rules"

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind { return nil }
