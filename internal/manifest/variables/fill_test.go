package variables_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/bulkhead/bulkhead/internal/manifest/variables"
	"github.com/bulkhead/bulkhead/internal/manifest/yamldoc"
)

func lookupIn(values map[string]string) variables.Lookup {
	return func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	}
}

func TestTemplatesFillAsWithClusterctl(t *testing.T) {
	lookup := lookupIn(map[string]string{
		"NAME": "shop", "COUNT": "3", "EMPTY": "", "MAP": "{}", "LIST": `["10.0.0.0/8"]`, "ON": "true", "WORD": "no", "QUOTED": `"q"`, "HASH": "3 # c",
	})
	for template, want := range map[string]string{
		`a: ${NAME}-md`:               `{"a":"shop-md"}`,
		`a: ${ NAME }`:                `{"a":"shop"}`,
		`a: ${COUNT}`:                 `{"a":3}`,
		`a: "${COUNT}"`:               `{"a":"3"}`,
		`a: ${ON}`:                    `{"a":true}`,
		`a: ${MAP}`:                   `{"a":{}}`,
		`a: ${LIST}`:                  `{"a":["10.0.0.0/8"]}`,
		`a: ${EMPTY}`:                 `{"a":null}`,
		`a: '${EMPTY}'`:               `{"a":""}`,
		`a: ${UNSET:=2}`:              `{"a":2}`,
		`a: ${EMPTY:-x}`:              `{"a":"x"}`,
		`a: ${UNSET=x}`:               `{"a":"x"}`,
		`a: ${UNSET:=""}`:             `{"a":""}`,
		`a: ${UNSET:=[]}`:             `{"a":[]}`,
		`a: ${UNSET:=${NAME}-x}`:      `{"a":"shop-x"}`,
		`a: ${NAME:=${UNSET}}`:        `{"a":"shop"}`,
		`a: ${NAME:1:2}`:              `{"a":"ho"}`,
		`a: ${NAME^^}`:                `{"a":"SHOP"}`,
		`a: $${HOST%.*} $HOME $(x)`:   `{"a":"${HOST%.*} $HOME $(x)"}`,
		`${NAME}/a: [${NAME}, b]`:     `{"shop/a":["shop","b"]}`,
		`{"a": ${COUNT}}`:             `{"a":3}`,
		"a: |\n  b: ${NAME}\n":        `{"a":"b: shop\n"}`,
		"a: >\n  b\n\n  ${NAME}\n":    `{"a":"b\nshop\n"}`,
		"a: &x {b: 1}\nc: {<<: *x}":   `{"a":{"b":1},"c":{"b":1}}`,
		"a: b # ${UNSET}":             `{"a":"b"}`,
		`a: [${WORD}, ${QUOTED}]`:     `{"a":["no","\"q\""]}`,
		`a: ${HASH}`:                  `{"a":"3 # c"}`,
		"a: variable0x0x ${NAME}\r\n": `{"a":"variable0x0x shop"}`,
	} {
		filled, problems := variables.Fill([]byte(template), lookup)
		got, err := yaml.YAMLToJSON(filled)
		if len(problems) > 0 || err != nil || string(got) != want {
			t.Errorf("%q gave %s (%v, %v), want %s", template, got, problems, err, want)
		}
	}
}

func TestCommentsAndOrderAreKept(t *testing.T) {
	const template = "# Set ${NAME}.\nz: ${NAME} # the name\na:\n- \"b\"\n---\nc: d\n"
	filled, _ := variables.Fill([]byte(template), lookupIn(map[string]string{"NAME": "shop"}))
	if want := strings.Replace(template, "z: ${NAME}", "z: shop", 1); string(filled) != want {
		t.Errorf("got:\n%swant:\n%s", filled, want)
	}
}

const needy = "a: ${B}\nb: ${A:=1}\n---\nc: |\n  ${B} ${D:-${C}}\n  ${oops\n"

func TestEveryMissingVariableIsNamedOnceWithItsLine(t *testing.T) {
	filled, problems := variables.Fill([]byte(needy), lookupIn(nil))
	var got []string
	for _, problem := range problems {
		got = append(got, fmt.Sprintf("%d %.17s", problem.Line, problem.Message))
	}
	if diff := cmp.Diff([]string{"6 this is not a var", "1 ${B} has no value", "5 ${C} has no value"}, got); diff != "" || filled != nil {
		t.Errorf("filled %q\n%s", filled, diff)
	}
}

func TestVariablesAreListedWithTheirDefaults(t *testing.T) {
	got, _ := variables.List([]byte(needy))
	want := []variables.Variable{
		{Name: "A", Default: "1", Line: 2}, {Name: "B", Required: true, Line: 1}, {Name: "C", Required: true, Line: 5}, {Name: "D", Default: "${C}", Line: 5},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzAValueStaysOnePieceOfText(f *testing.F) {
	for _, value := range []string{
		"a\nkind: Secret", "\n---\nb: c", `" , "`, "it's", `back\slash`, "a: b", "a #b", "*alias", "&anchor", "${V}", "$$", "  indented\n", "\tx\ny", "\x1b[2J", "a\r\nb", "\u2028", "- a", "|",
	} {
		f.Add(value)
	}
	const template = "list:\n- plain: x${V}\n  double: \"${V}\"\n  single: '${V}'\n  flow: [\"${V}\"]\n  block: |-\n    ${V}\n  whole: ${V}\nlast: kept\n"
	f.Fuzz(func(t *testing.T, value string) {
		filled, problems := variables.Fill([]byte(template), lookupIn(map[string]string{"V": value}))
		if !utf8.ValidString(value) && len(problems) == 1 {
			return
		}
		var documents []yamldoc.Document
		unreadable := yamldoc.Read(filled, func(document yamldoc.Document) bool {
			documents = append(documents, document)
			return true
		})
		if len(problems)+len(unreadable) > 0 || len(documents) != 1 {
			t.Fatalf("%v, %v in:\n%s", problems, unreadable, filled)
		}
		got := documents[0].Value.(map[string]any)
		whole := got["list"].([]any)[0].(map[string]any)["whole"]
		if _, isText := whole.(string); isText || strings.Contains(value, "\n") {
			whole = value
		}
		want := map[string]any{
			"list": []any{map[string]any{"plain": "x" + value, "double": value, "single": value, "flow": []any{value}, "block": value, "whole": whole}},
			"last": "kept",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s\nin:\n%s", diff, filled)
		}
	})
}

func FuzzFill(f *testing.F) {
	for _, template := range []string{needy, "a: ${A:1:-5}", "a: ${A:1:9223372036854775807}", "a: ${A:1:2} ${A/b/c} ${#A} ${A%%.*}", "a: &x [${A}]\nb: *x # c", `{"a": "${A}"}`} {
		f.Add(template)
	}
	f.Fuzz(func(t *testing.T, template string) {
		filled, problems := variables.Fill([]byte(template), func(string) (string, bool) { return "a.b", true })
		if len(problems) > 0 && filled != nil {
			t.Errorf("gave output despite %v", problems)
		}
	})
}
