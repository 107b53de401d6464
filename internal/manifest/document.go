package manifest

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/manifest/jsonform"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

// Document is one object from a file.
type Document struct {
	// Object is typed, in the stored version, and defaulted as a new object.
	Object client.Object
	// Applied holds only what the user wrote, in the stored version, for server-side apply.
	Applied *unstructured.Unstructured
	File    string
	Line    int

	name  string
	place *yamldoc.Place
	// written is nil for an object in the stored version.
	written *rules.Version
	// excused holds the paths that could not be read. What follows from their absence is not reported.
	excused []string
}

// wholeObject is the path of the object itself.
const wholeObject = ""

// Objects returns the object of each document.
func Objects(documents []Document) []client.Object {
	objects := make([]client.Object, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	return objects
}

// RelateAll is Relate for each document, with the place of each finding. store must hold the documents' objects too.
func RelateAll(ctx context.Context, store client.Reader, complete bool, documents []Document) (Problems, error) {
	var problems Problems
	for _, document := range documents {
		found, err := Relate(ctx, store, complete, document.Object)
		if err != nil {
			return problems, err
		}
		problems = append(problems, document.Problems(found)...)
	}
	return problems, nil
}

// Problems gives findings about the document's object their file and line.
func (d Document) Problems(found rules.Findings) Problems {
	var problems Problems
	add := func(severity Severity, findings []rules.Finding) {
		for _, finding := range findings[:min(len(findings), rules.MaxFindings)] {
			line, written := d.Locate(finding.Field)
			if !d.isExcused(written) {
				problems = append(problems, Problem{Severity: severity, File: d.File, Line: line, Object: d.name, Field: written, Message: finding.Message})
			}
		}
	}
	add(Error, found.Errors)
	add(Warning, found.Warnings)
	return problems
}

func (d Document) isExcused(path string) bool {
	return slices.ContainsFunc(d.excused, func(excused string) bool { return jsonform.Within(path, excused) || jsonform.Within(excused, path) })
}

// Locate takes a path in the stored version, and returns its line and its spelling in the file.
// For a field that was not written, the line is that of the nearest one above it that was.
func (d Document) Locate(path string) (line int, written string) {
	if d.place == nil {
		return d.Line, path
	}
	if place, at := d.follow(d.place, nil, jsonform.Segments(path)); at != nil {
		return place.Line, at.String()
	} else if place != nil {
		return place.Line, path
	}
	return d.Line, path
}

// follow returns the deepest place that it reaches, and its path if that is the end of segments.
func (d Document) follow(place *yamldoc.Place, at *field.Path, segments []string) (*yamldoc.Place, *field.Path) {
	if len(segments) == 0 {
		return place, at
	}
	segment, rest := segments[0], segments[1:]
	if i, err := strconv.Atoi(segment); err == nil && i >= 0 && place.Fields[segment] == nil {
		if i < len(place.Items) {
			return d.follow(place.Items[i], at.Index(i), rest)
		}
		// Older versions keep arguments in a map, which conversion sorts into a list.
		if keys := jsonform.Keys(place.Fields); d.written != nil && i < len(keys) {
			return place.Fields[keys[i]], jsonform.Child(at, keys[i])
		}
	}
	names := []string{segment}
	if d.written != nil {
		names = append(append(names, strings.TrimSuffix(segment, "Seconds")), d.written.Renamed[segment]...)
	}
	deepest := place
	for _, name := range names {
		if child := place.Fields[name]; child != nil {
			var found *field.Path
			if deepest, found = d.follow(child, jsonform.Child(at, name), rest); found != nil {
				return deepest, found
			}
			break
		}
	}
	// Newer versions gather fields under parents that older ones lack.
	if d.written != nil && at != nil && len(rest) > 0 && place.Fields[segment] == nil {
		if skipped, found := d.follow(place, at, rest); found != nil || deepest == place {
			return skipped, found
		}
	}
	return deepest, nil
}
