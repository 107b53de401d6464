package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/engine/preview"
	"github.com/bulkhead/bulkhead/internal/plan"
)

// longestLine is how much of a name and its facts may share one line.
const longestLine = 125

var signs = map[plan.Verb]struct {
	sign   string
	colour colour
}{
	plan.Create:  {"+", green},
	plan.Update:  {"~", yellow},
	plan.Replace: {"±", red},
	plan.Delete:  {"-", red},
}

// Plan prints what a change would do.
func (s Screen) Plan(p *preview.Plan) {
	if len(p.Objects) > 0 {
		fmt.Fprintln(s, s.paint(bold, "Stored objects"))
		for _, edit := range p.Objects {
			s.change("  ", edit.Verb, edit.Object+inNamespace(edit.Namespace), edit.Changes)
		}
		fmt.Fprintln(s)
	}
	for _, cluster := range p.Clusters {
		if len(cluster.Actions)+len(cluster.Forecasts) == 0 {
			continue
		}
		fmt.Fprintln(s, s.paint(bold, "Cloud resources of cluster "+Plain(cluster.Name+inNamespace(cluster.Namespace))))
		s.Actions(cluster.Actions)
		for _, forecast := range cluster.Forecasts {
			fmt.Fprintf(s, "  Forecast: %s: %s\n", Plain(forecast.Object), Plain(forecast.Message))
		}
		fmt.Fprintln(s)
	}
	fmt.Fprintln(s, s.paint(bold, summary(p)))
}

// Actions prints cloud changes under the objects that they belong to.
func (s Screen) Actions(actions []plan.Action) {
	object := ""
	for _, action := range actions {
		if action.Object != object {
			object = action.Object
			fmt.Fprintf(s, "  %s\n", Plain(object))
		}
		s.change("    ", action.Verb, string(action.Resource), action.Changes)
	}
}

func (s Screen) change(indent string, verb plan.Verb, name string, changes []plan.Change) {
	style := signs[verb]
	head := indent + s.paint(style.colour, style.sign+" "+string(verb)) + " " + Plain(name)
	if verb == plan.Create || verb == plan.Delete {
		var facts []string
		for _, change := range changes {
			facts = append(facts, change.Field+": "+cmp.Or(change.To, change.From))
		}
		inline := strings.Join(facts, ", ")
		if inline != "" && len(name)+len(inline) <= longestLine {
			head, facts = head+s.paint(faint, Plain(" ("+inline+")")), nil
		}
		fmt.Fprintln(s, head)
		for _, fact := range facts {
			fmt.Fprintf(s, "%s    %s\n", indent, s.paint(faint, Plain(fact)))
		}
		return
	}
	fmt.Fprintln(s, head)
	for _, change := range changes {
		fmt.Fprintf(s, "%s    %s: %s -> %s\n", indent, Plain(change.Field), Plain(cmp.Or(change.From, "(none)")), Plain(cmp.Or(change.To, "(none)")))
	}
}

func inNamespace(namespace string) string {
	if namespace == "" || namespace == "default" {
		return ""
	}
	return " in namespace " + namespace
}

func summary(p *preview.Plan) string {
	if !p.Changes {
		return "No changes."
	}
	counts := map[plan.Verb]int{}
	for _, cluster := range p.Clusters {
		for _, action := range cluster.Actions {
			counts[action.Verb]++
		}
	}
	return fmt.Sprintf("Plan: %d to create, %d to change, %d to replace and %d to delete in the cloud; %s.",
		counts[plan.Create], counts[plan.Update], counts[plan.Replace], counts[plan.Delete], Count(len(p.Objects), "stored object"))
}
