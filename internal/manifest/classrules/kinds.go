// Package classrules holds the defaults and checks of ClusterClass.
package classrules

import "github.com/bulkhead/bulkhead/internal/manifest/rules"

// Kinds returns the rules of each kind.
func Kinds() []rules.Kind { return nil }
