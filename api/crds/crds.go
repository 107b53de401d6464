// Package crds holds the generated definitions of every kind that Bulkhead serves.
package crds

import "embed"

// Files holds one CustomResourceDefinition a file, without descriptions.
//
//go:embed *.yaml
var Files embed.FS
