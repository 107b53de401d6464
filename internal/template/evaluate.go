package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"
	"unicode"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

const longestMessage = 300

// unrepeatable lists what Sprig counts as hermetic but answers differently each
// time. A template that used one would replace machines for ever.
var unrepeatable = []string{
	"ago", "bcrypt", "encryptAES", "genCA", "genCAWithKey", "genPrivateKey", "genSelfSignedCert",
	"genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey", "htpasswd", "randInt", "shuffle",
}

var (
	errTooLarge = fmt.Errorf("the template wrote more than %d MiB; make it write less", MaxOutput>>20)
	// The libraries' messages end with the offending value here, and a variable may be secret.
	quotedValue = regexp.MustCompile(`(?s)(can't iterate over|can't use|incompatible types for comparison|non-comparable type).*`)
	yamlLine    = regexp.MustCompile(`line \d+`)
)

var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	for _, name := range unrepeatable {
		delete(all, name)
	}
	// Sprig's own keys and values come in Go's random order.
	all["keys"] = func(dictionaries ...map[string]any) []string {
		keys := []string{}
		for _, dictionary := range dictionaries {
			keys = append(keys, slices.Sorted(maps.Keys(dictionary))...)
		}
		return keys
	}
	all["values"] = func(dictionary map[string]any) []any {
		values := []any{}
		for _, key := range slices.Sorted(maps.Keys(dictionary)) {
			values = append(values, dictionary[key])
		}
		return values
	}
	return all
})

// Check reports a template's syntax errors and unknown functions. It runs nothing.
func Check(text string) error {
	if _, err := parse(text); err != nil {
		return errors.New(brief(err.Error()))
	}
	return nil
}

func parse(text string) (*template.Template, error) {
	return template.New("line").Funcs(functions()).Parse(text)
}

// evaluate runs a template and reads its output as YAML. Only a child may call it, since neither step is bounded.
func evaluate(text string, variables json.RawMessage) (json.RawMessage, error) {
	parsed, err := parse(text)
	if err != nil {
		return nil, err
	}
	var data any
	if err := json.Unmarshal(variables, &data); err != nil {
		return nil, errors.New("the template's variables cannot be read")
	}
	var output cappedBuffer
	if err := parsed.Execute(&output, data); err != nil {
		return nil, err
	}
	value, err := yaml.YAMLToJSON(output.written.Bytes())
	if err != nil {
		place := yamlLine.FindString(err.Error())
		return nil, fmt.Errorf("%s is not YAML; pass text through quote or toJson", strings.TrimPrefix(place+" of the template's output", " of "))
	}
	if len(value) > MaxOutput {
		return nil, errTooLarge
	}
	return value, nil
}

type cappedBuffer struct{ written bytes.Buffer }

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.written.Len()+len(p) > MaxOutput {
		return 0, errTooLarge
	}
	return b.written.Write(p)
}

// brief makes a message fit for a condition and a terminal.
func brief(message string) string {
	message = strings.NewReplacer("template: line:", "template line ", `executing "line" `, "").Replace(message)
	message = quotedValue.ReplaceAllString(message, "$1 this value")
	if len(message) > longestMessage {
		message = strings.ToValidUTF8(message[:longestMessage], "") + "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, message)
}
