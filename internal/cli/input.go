package cli

import (
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/bulkhead/bulkhead/internal/cli/ui"
	"github.com/bulkhead/bulkhead/internal/engine/inspect"
	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/manifest/rules"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// input is the manifests of one command, and all that has been found wrong with them.
type input struct {
	documents []manifest.Document
	problems  manifest.Problems
}

func (a *app) read(files []string) (*input, error) {
	if len(files) == 0 {
		return nil, errors.New("name the manifests with -f, which takes a file, a folder, or - for standard input")
	}
	sources, err := manifest.Load(files, a.in)
	if err != nil {
		return nil, err
	}
	in := &input{}
	in.documents, in.problems = manifest.Read(sources, a.namespace)
	if len(in.documents) == 0 && !in.failed() {
		return nil, errors.New("the input holds no objects; check the path given to -f")
	}
	return in, nil
}

// readNames reads the objects in files without judging them, since an invalid object must still be deletable.
func (a *app) readNames(files []string) ([]client.Object, error) {
	in, err := a.read(files)
	if err != nil {
		return nil, err
	}
	// A problem that belongs to no object may hide one, and deleting the rest could then be half of what was meant.
	in.problems = slices.DeleteFunc(in.problems.Errors(), func(problem manifest.Problem) bool {
		return slices.ContainsFunc(in.documents, func(d manifest.Document) bool { return inspect.Name(d.Object) == problem.Object }) &&
			problem.Field != "metadata.name" && problem.Field != "metadata.namespace"
	})
	return manifest.Objects(in.documents), a.report(in)
}

func (in *input) failed() bool { return in.problems.HasErrors() }

func (in *input) hasErrorsIn(document manifest.Document) bool {
	return slices.ContainsFunc(in.problems.Errors(), func(problem manifest.Problem) bool {
		return problem.File == document.File && problem.Object == inspect.Name(document.Object)
	})
}

// add records findings about an object named as "Kind/name", with their file and line if the input holds it.
func (in *input) add(namespace, object string, found rules.Findings) {
	i := slices.IndexFunc(in.documents, func(d manifest.Document) bool {
		return inspect.Name(d.Object) == object && (d.Object.GetNamespace() == namespace || d.Object.GetNamespace() == "")
	})
	if i >= 0 {
		in.problems = append(in.problems, in.documents[i].Problems(found)...)
		return
	}
	for severity, findings := range map[manifest.Severity][]rules.Finding{manifest.Error: found.Errors, manifest.Warning: found.Warnings} {
		for _, finding := range findings {
			in.problems = append(in.problems, manifest.Problem{Severity: severity, Object: object, Field: finding.Field, Message: finding.Message})
		}
	}
}

// addFindings records a plan's warnings and problems.
func (in *input) addFindings(p *preview.Plan) {
	single := func(finding plan.Finding) []rules.Finding {
		return []rules.Finding{{Field: finding.Field, Message: finding.Message}}
	}
	for _, cluster := range p.Clusters {
		for _, finding := range cluster.Warnings {
			in.add(cluster.Namespace, finding.Object, rules.Findings{Warnings: single(finding)})
		}
		for _, finding := range cluster.Problems {
			in.add(cluster.Namespace, finding.Object, rules.Findings{Errors: single(finding)})
		}
	}
}

// report prints the input's problems, and fails if any is an error.
func (a *app) report(in *input) error {
	problems := in.problems.Sorted()
	for _, problem := range problems {
		a.notices.Sayf("%s", problem)
	}
	if !in.failed() {
		return nil
	}
	a.notices.Sayf("Found %s. Nothing was changed.", ui.Count(len(problems.Errors()), "error"))
	return exitFailed
}
