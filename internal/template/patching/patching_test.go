package patching_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/template"
	"github.com/bulkhead/bulkhead/internal/template/patching"
)

const variables = `{"name": "shop", "none": [], "proxy": {"hosts": ["a", "b"], "port": 9007199254740993}}`

func sameJSON(a, b []byte) bool {
	var left, right any
	return json.Unmarshal(a, &left) == nil && json.Unmarshal(b, &right) == nil && reflect.DeepEqual(left, right)
}

func change(patch, op, path, value string) patching.Operation {
	return patching.Operation{Change: patching.Change{Patch: patch, Op: op, Path: path, Value: []byte(value)}}
}

func TestStandardSuitePasses(t *testing.T) {
	corpus := os.Getenv("BULKHEAD_CORPUS")
	if corpus == "" {
		t.Skip("BULKHEAD_CORPUS is not set")
	}
	type step struct {
		Op    string
		Path  *string
		Value json.RawMessage
	}
	ran := 0
	for _, file := range []string{"tests.json", "spec_tests.json"} {
		data, err := os.ReadFile(filepath.Join(corpus, "json-patch", file))
		if err != nil {
			t.Fatal(err)
		}
		var cases []struct {
			Comment, Error string
			Doc, Expected  json.RawMessage
			Patch          []step
			Disabled       bool
		}
		if err := json.Unmarshal(data, &cases); err != nil {
			t.Fatal(err)
		}
		for i, test := range cases {
			// A class's schema refuses an operation without a path before it gets here.
			if test.Disabled || slices.ContainsFunc(test.Patch, func(s step) bool { return s.Path == nil || slices.Contains([]string{"test", "move", "copy"}, s.Op) }) {
				continue
			}
			ran++
			document := patching.Document{JSON: test.Doc}
			var err error
			for _, s := range test.Patch {
				if err = document.Run(t.Context(), nil, nil, change("suite", s.Op, *s.Path, string(s.Value))); err != nil {
					break
				}
			}
			if (err != nil) != (test.Error != "") || err == nil && !sameJSON(document.JSON, test.Expected) {
				t.Errorf("%s[%d] %s: got %s, %v; want %s%s", file, i, test.Comment, document.JSON, err, test.Expected, test.Error)
			}
		}
	}
	if t.Logf("ran %d cases", ran); ran == 0 {
		t.Error("the suite has no add, replace or remove case")
	}
}

func TestPatchesGiveTheirResultOrNameTheirCause(t *testing.T) {
	renderer := template.NewRenderer()
	defer renderer.Close()
	from := func(variable, text string, operation patching.Operation) patching.Operation {
		operation.Variable, operation.Template = variable, text
		return operation
	}
	type steps = []patching.Operation
	for name, test := range map[string]struct {
		steps         steps
		want, wantErr string
	}{
		"nested variable":   {steps: steps{from("proxy.hosts[1]", "", change("p", "add", "/list/0", ""))}, want: `{"list":["b",1]}`},
		"large number":      {steps: steps{from("proxy.port", "", change("p", "replace", "/list/0", ""))}, want: `{"list":[9007199254740993]}`},
		"omitted parents":   {steps: steps{change("p", "add", "/a/b/-", "2")}, want: `{"list":[1],"a":{"b":[2]}}`},
		"unset variable":    {steps: steps{from("proxy.hosts[2]", "", change("p", "add", "/a", ""))}, wantErr: `patch "p", add "/a": the variable "proxy.hosts[2]" is not set`},
		"replace of absent": {steps: steps{change("p", "replace", "/a", "1")}, wantErr: `"/a" does not exist; use add`},
		"item of no list":   {steps: steps{change("p", "add", "/a/0/b", "1")}, wantErr: `"/a" does not exist`},
		"emptied list": {
			steps:   steps{from("", "{{ range .none }}- {{ . }}{{ end }}", change("one", "replace", "/list", "")), change("two", "add", "/list/0", "1")},
			wantErr: `patch "two", add "/list/0": "/list" is null after patch "one", replace "/list"`,
		},
		"removed list": {
			steps:   steps{change("one", "remove", "/list", ""), change("two", "add", "/list/-", "1")},
			wantErr: `"/list" does not exist after patch "one"`,
		},
		"shortened list": {
			steps:   steps{change("one", "remove", "/list/0", ""), change("two", "replace", "/list/0", "1")},
			wantErr: `with no item "0" after patch "one"`,
		},
		"oversized": {steps: steps{change("p", "add", "/a", `"`+strings.Repeat("x", 1<<20)+`"`)}, wantErr: "past 1 MiB"},
	} {
		document := patching.Document{JSON: []byte(`{"list":[1]}`), OmitsEmpty: true}
		var err error
		for _, step := range test.steps {
			err = document.Run(t.Context(), renderer, []byte(variables), step)
		}
		if test.wantErr == "" && (err != nil || string(document.JSON) != test.want) {
			t.Errorf("%s: got %s, %v; want %s", name, document.JSON, err, test.want)
		}
		if test.wantErr != "" && (!fault.IsPermanent(err) || !strings.Contains(err.Error(), test.wantErr)) {
			t.Errorf("%s: error = %v, want %s", name, err, test.wantErr)
		}
	}
}

// FuzzPatches runs a templated operation and then a plain one, as a class's second patch would follow its first.
func FuzzPatches(f *testing.F) {
	f.Add(`{"a":[1]}`, "replace", "/a", "{{ range .none }}- {{ . }}{{ end }}", "add", "/a/0", `"x"`, "", true)
	f.Add(`{"a":{"b":null}}`, "add", "/a/c/-", "{{ .proxy | toJson }}", "remove", "/a/b", "", "", true)
	f.Add(`[[],{"":0}]`, "add", "/0/0", `{{ dict "k" (list 1 (upper .name)) | toJson }}`, "replace", "/1/", "", "proxy.hosts[0]", false)
	f.Add(`{"a~/":1}`, "replace", "", `{{ define "t" }}{{ index . 0 | quote }}{{ end }}[{{ template "t" .proxy.hosts }}]`, "add", "/-", "null", "", false)
	renderer := template.NewRenderer()
	f.Cleanup(renderer.Close)
	f.Fuzz(func(t *testing.T, start, firstOp, firstPath, text, op, path, value, variable string, omitsEmpty bool) {
		document := patching.Document{JSON: []byte(start), OmitsEmpty: omitsEmpty}
		first, second := change("first", firstOp, firstPath, ""), change("second", op, path, value)
		first.Template, second.Variable = text, variable
		// Checking is the one thing done to a template outside a child, so it must not crash either.
		_ = template.Check(text)
		for _, operation := range []patching.Operation{first, second} {
			before := document.JSON
			switch err := document.Run(t.Context(), renderer, []byte(variables), operation); {
			case err == nil && !json.Valid(document.JSON):
				t.Fatalf("the result is not JSON: %s", document.JSON)
			case err != nil && !bytes.Equal(before, document.JSON):
				t.Fatalf("a failed operation changed the document: %v", err)
			case err != nil && (!fault.IsPermanent(err) || !strings.Contains(err.Error(), operation.Patch)):
				t.Fatalf("the error is not the patch's own: %v", err)
			}
		}
	})
}
