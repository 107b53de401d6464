package manifest_test

import (
	_ "embed"
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

//go:embed testdata/v1beta1.yaml
var shop string

func read(text string) ([]manifest.Document, manifest.Problems) {
	return manifest.Read([]manifest.Source{{Name: "in.yaml", Data: []byte(text)}}, "")
}

func mustRead(t testing.TB, text string) []manifest.Document {
	t.Helper()
	documents, problems := read(text)
	if problems.HasErrors() {
		t.Fatalf("refused:\n%s", problems)
	}
	return documents
}

// check is what `bulkhead validate` does.
func check(t testing.TB, text string) manifest.Problems {
	t.Helper()
	documents, problems := read(text)
	related, err := manifest.RelateAll(t.Context(), manifest.NewSet(manifest.Objects(documents)...), false, documents)
	if err != nil {
		t.Fatal(err)
	}
	return append(problems, related...).Sorted()
}

// edited replaces the first match of each old text in the shop's manifest with the new one that follows it.
func edited(t testing.TB, pairs ...string) string {
	t.Helper()
	text := shop
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("the manifest has no %q", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func objectIn[T client.Object](t testing.TB, text string) T {
	t.Helper()
	return documentOf[T](t, text).Object.(T)
}

func documentOf[T client.Object](t testing.TB, text string) manifest.Document {
	t.Helper()
	for _, document := range mustRead(t, text) {
		if _, ok := document.Object.(T); ok {
			return document
		}
	}
	t.Fatalf("the manifest has no %T", *new(T))
	return manifest.Document{}
}

func render(t testing.TB, documents []manifest.Document, options manifest.WriteOptions) string {
	t.Helper()
	var out strings.Builder
	if err := manifest.Write(&out, manifest.Objects(documents), options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func lookupIn(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
}

func asJSON(t testing.TB, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
