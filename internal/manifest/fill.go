package manifest

import "github.com/bulkhead/bulkhead/internal/manifest/variables"

// Variable is one that a template uses.
type Variable = variables.Variable

// Fill returns a template with its ${VARIABLES} filled in, or else every problem that prevents it.
func Fill(template Source, lookup func(name string) (string, bool)) ([]byte, Problems) {
	filled, problems := variables.Fill(template.Data, lookup)
	return filled, textProblems(template.Name, "", problems...).Sorted()
}

// Variables lists a template's variables by name.
func Variables(template Source) ([]Variable, Problems) {
	all, problems := variables.List(template.Data)
	return all, textProblems(template.Name, "", problems...).Sorted()
}
