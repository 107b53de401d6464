package statestore

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// The kinds in a store.
const (
	ClusterKind = "Cluster"
	GroupKind   = "InstanceGroup"
)

// ClusterLabel names the cluster of a group.
const ClusterLabel = "kops.k8s.io/cluster"

// apiVersions are those that kops has stored since 1.12.
var apiVersions = []string{"kops.k8s.io/v1alpha2", "kops/v1alpha2"}

// Document is a Cluster or an InstanceGroup in JSON form, with every field that it was written with.
type Document struct {
	Object map[string]any

	file  string
	place *yamldoc.Place
}

// Parse reads the documents in a file.
func Parse(source manifest.Source) ([]Document, manifest.Problems) {
	var documents []Document
	var problems manifest.Problems
	report := func(found ...yamldoc.Problem) {
		for _, p := range found {
			problems = append(problems, manifest.Problem{Severity: manifest.Error, File: source.Name, Line: p.Line, Field: p.Field, Message: p.Message})
		}
	}
	report(yamldoc.Read(source.Data, func(read yamldoc.Document) bool {
		report(read.Problems...)
		object, _ := read.Value.(map[string]any)
		document := Document{Object: object, file: source.Name, place: read.Place}
		var found rules.Findings
		if kind := document.Kind(); kind != ClusterKind && kind != GroupKind {
			found.Refuse(field.NewPath("kind"), "is neither Cluster nor InstanceGroup; use kops for other kinds")
		} else if !slices.Contains(apiVersions, jsonform.Text(object, "apiVersion")) {
			found.Refuse(field.NewPath("apiVersion"), "is not %s; have kops 1.12 or later write this document", strings.Join(apiVersions, " or "))
		} else {
			documents = append(documents, document)
		}
		problems = append(problems, document.problems(found)...)
		return true
	})...)
	return documents, problems
}

// ParseOne reads a file that must hold one document of a kind.
func ParseOne(source manifest.Source, kind string) (Document, error) {
	documents, problems := Parse(source)
	if len(problems) == 0 && (len(documents) != 1 || documents[0].Kind() != kind) {
		problems = manifest.Problems{{Severity: manifest.Error, File: source.Name, Message: "this is not a single " + kind + "; correct the file"}}
	}
	if len(problems) > 0 {
		return Document{}, asError(problems)
	}
	return documents[0], nil
}

func asError(problems manifest.Problems) error {
	if !problems.HasErrors() {
		return nil
	}
	return errors.New(strings.TrimSpace(problems.Errors().String()))
}

// Kind returns the document's kind.
func (d Document) Kind() string { return jsonform.Text(d.Object, "kind") }

func (d Document) name() string { return jsonform.Text(d.Object, "metadata.name") }

// Copy returns a document that can be changed without changing d.
func (d Document) Copy() Document {
	d.Object = runtime.DeepCopyJSON(d.Object)
	return d
}

// YAML returns the form in which the document is stored.
func (d Document) YAML() ([]byte, error) {
	var text bytes.Buffer
	err := yamldoc.Write(&text, []*yaml.Node{yamldoc.Node(d.Object)})
	return text.Bytes(), err
}

// decode fills a view of the document, without the values that the view cannot hold.
func (d Document) decode(view any) (found rules.Findings) {
	jsonform.Decode(d.Copy().Object, view, &found)
	return found
}

// section returns the map at a path of keys, which it makes if need be.
func (d Document) section(keys ...string) map[string]any {
	parent := d.Object
	for _, key := range keys {
		child, ok := parent[key].(map[string]any)
		if !ok {
			child = map[string]any{}
			parent[key] = child
		}
		parent = child
	}
	return parent
}

func (d Document) problems(found rules.Findings) (problems manifest.Problems) {
	object := strings.Trim(d.Kind()+"/"+d.name(), "/")
	add := func(severity manifest.Severity, findings []rules.Finding) {
		for _, f := range findings {
			problems = append(problems, manifest.Problem{Severity: severity, File: d.file, Line: d.line(f.Field), Object: object, Field: f.Field, Message: f.Message})
		}
	}
	add(manifest.Error, found.Errors)
	add(manifest.Warning, found.Warnings)
	return problems
}

// line returns where a field is written, or else the nearest field above it.
func (d Document) line(path string) int {
	place := d.place
	if place == nil {
		return 0
	}
	for _, segment := range jsonform.Segments(path) {
		inner := place.Fields[segment]
		if i, err := strconv.Atoi(segment); err == nil && i >= 0 && i < len(place.Items) {
			inner = place.Items[i]
		}
		if inner == nil {
			break
		}
		place = inner
	}
	return place.Line
}
