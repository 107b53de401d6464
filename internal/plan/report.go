package plan

// Action is a step as users see it. Its JSON form is a public contract.
type Action struct {
	Verb Verb `json:"verb"`
	// Object is the stored object that the resource belongs to, as "Kind/name".
	Object   string   `json:"object"`
	Resource Key      `json:"resource"`
	Changes  []Change `json:"changes,omitempty"`
}

// Finding is a remark on one field of one stored object.
type Finding struct {
	// Object is "Kind/name".
	Object  string `json:"object"`
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
}

// Report is the preview of one cluster's cloud changes.
type Report struct {
	Actions []Action `json:"actions,omitempty"`
	// Forecasts are changes that depend on later events, such as "then replaces 3 machines".
	Forecasts []Finding `json:"forecasts,omitempty"`
	Warnings  []Finding `json:"warnings,omitempty"`
	// Problems are reasons why the change cannot work. Any problem stops an apply.
	Problems []Finding `json:"problems,omitempty"`
}

// Merge appends everything in other.
func (r *Report) Merge(other Report) {
	r.Actions = append(r.Actions, other.Actions...)
	r.Forecasts = append(r.Forecasts, other.Forecasts...)
	r.Warnings = append(r.Warnings, other.Warnings...)
	r.Problems = append(r.Problems, other.Problems...)
}

// Actions lists the steps that write, on behalf of the named object.
func (p Plan[C]) Actions(object string) []Action {
	var actions []Action
	for _, step := range p.Steps {
		if step.Verb != Wait {
			actions = append(actions, Action{Verb: step.Verb, Object: object, Resource: step.Key, Changes: step.Diff})
		}
	}
	return actions
}
