package manifest_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func corpusLookup(t testing.TB) (root string, lookup func(string) (string, bool)) {
	root = os.Getenv("BULKHEAD_CORPUS")
	if root == "" {
		t.Skip("BULKHEAD_CORPUS is not set")
	}
	env, err := os.ReadFile(filepath.Join(root, "example.env"))
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]string{}
	for line := range strings.Lines(string(env)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[name] = value
	}
	return root, lookupIn(values)
}

func TestPublishedTemplatesAreReadOrRefusedByName(t *testing.T) {
	root, lookup := corpusLookup(t)
	refusals := map[string]string{"eks": "EKS", "flatcar": "Ignition", "ipv6": "IPv6"}
	sources, err := manifest.Load([]string{filepath.Join(root, "aws")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, source := range sources {
		name := filepath.Base(source.Name)
		t.Run(name, func(t *testing.T) {
			filled, problems := manifest.Fill(source, lookup)
			if len(problems) > 0 {
				t.Fatal(problems)
			}
			problems = check(t, string(filled)).Errors()
			feature, refused := refusals[regexp.MustCompile(`^cluster-template-(\w+)|`).FindStringSubmatch(name)[1]]
			if !refused && len(problems) > 0 {
				t.Errorf("refused:\n%s", problems)
			}
			if refused && !strings.Contains(problems.String(), feature) {
				t.Errorf("no error names %s:\n%s", feature, problems)
			}
			for _, problem := range problems {
				if refused && !strings.Contains(problem.Message, "not supported") && !strings.Contains(problem.Message, feature) {
					t.Errorf("not a refusal by name: %s", problem)
				}
			}
		})
	}
}
