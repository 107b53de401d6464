package awsrules

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	baseOSPlaceholder  = regexp.MustCompile(`\{\{\s*\.BaseOS\s*\}\}`)
	versionPlaceholder = regexp.MustCompile(`\{\{\s*\.K8sVersion\s*\}\}`)
)

// ImageName fills in an imageLookupFormat. The format looks like a Go template but
// is not run as one, so that no manifest can make a controller loop.
func ImageName(format, baseOS, version string) (string, error) {
	fill := func(baseOS, version string) string {
		return baseOSPlaceholder.ReplaceAllLiteralString(versionPlaceholder.ReplaceAllLiteralString(format, version), baseOS)
	}
	if strings.Contains(fill("_", "_"), "{{") {
		return "", fmt.Errorf("%q has an unknown placeholder; use only {{.BaseOS}} and {{.K8sVersion}}", format)
	}
	return fill(baseOS, strings.TrimPrefix(version, "v")), nil
}

// NeedsVersion reports whether an imageLookupFormat depends on the Kubernetes version.
func NeedsVersion(format string) bool { return versionPlaceholder.MatchString(format) }
