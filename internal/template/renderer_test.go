package template

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const variables = `{"name": "shop", "password": "hunter2", "ports": [80, 443], "tags": {"b": 2, "c": 3, "a": 1}}`

func newRenderer(t *testing.T) *Renderer {
	r := NewRenderer()
	t.Cleanup(r.Close)
	return r
}

func wantValue(t *testing.T, r *Renderer, text, want string) {
	t.Helper()
	if got, err := r.Render(t.Context(), text, []byte(variables)); err != nil || string(got) != want {
		t.Errorf("%s = %s, %v; want %s", text, got, err, want)
	}
}

func TestOutputIsReadAsYAML(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRenderer(t)
		for text, want := range map[string]string{
			"{{ .name | upper }}":                             `"SHOP"`,
			"{{ range .ports }}\n- {{ . }}{{ end }}":          `[80,443]`,
			"{{ if .missing }}true{{ end }}":                  `null`,
			"{{ list (keys .tags) (values .tags) | toJson }}": `[["a","b","c"],[1,2,3]]`,
		} {
			wantValue(t, r, text, want)
		}
	})
}

func TestBadTemplateIsStoppedAndHarmsNoOther(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"endless loop":       {`{{ range 1000000000000 }}{{ end }}`, "ran for more than 3s"},
		"recursion":          {`{{ define "f" }}{{ template "f" }}{{ end }}{{ template "f" }}`, "recursed too deeply"},
		"cyclic value":       {`{{ $d := dict }}{{ $_ := set $d "self" $d }}{{ $d }}`, "recursed too deeply"},
		"one huge value":     {`{{ repeat 400000000 "x" | len }}`, "256 MiB"},
		"growing value":      {`{{ $s := "x" }}{{ range 29 }}{{ $s = cat $s $s }}{{ end }}`, "256 MiB"},
		"endless output":     {`{{ range 1000000000000 }}some words {{ end }}`, "more than 1 MiB"},
		"panic":              {`{{ first 3 }}`, "error calling first"},
		"environment":        {`{{ env "HOME" }}`, `"env" not defined`},
		"network":            {`{{ getHostByName "localhost" }}`, `"getHostByName" not defined`},
		"chance":             {`{{ randInt 0 9 }}`, `"randInt" not defined`},
		"range over secret":  {`{{ range .password }}{{ end }}`, "can't iterate over"},
		"secret in bad YAML": {`{[{{ .password }}]: 1}`, "not YAML"},
		"terminal escape":    {`{{ fail "a\x1b[2Jb" }}`, "a [2Jb"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRenderer(t)
			_, err := r.Render(t.Context(), test.text, []byte(variables))
			if !fault.IsPermanent(err) || !strings.Contains(err.Error(), test.want) {
				t.Fatalf("error = %v, want a permanent one with %q", err, test.want)
			}
			if strings.Contains(err.Error(), "hunter2") || strings.Contains(err.Error(), "goroutine") {
				t.Errorf("error says too much: %v", err)
			}
			wantValue(t, r, "{{ .name }}", `"shop"`)
		})
	}
}

func TestKnownResultNeedsNoProcess(t *testing.T) {
	r := newRenderer(t)
	wantValue(t, r, "{{ .name }}", `"shop"`)
	r.takeIdle().stop()
	wantValue(t, r, "{{ .name }}", `"shop"`)
	if len(r.idle) != 0 {
		t.Error("a process was started for a known result")
	}
}

func TestKilledWarmProcessIsReplaced(t *testing.T) {
	r := newRenderer(t)
	wantValue(t, r, "1", "1")
	r.idle[0].kill()
	wantValue(t, r, "2", "2")
}

func TestTemplatesThatHitACapShareOneLane(t *testing.T) {
	const greedy = `{{ repeat (int .size) "x" | len }}`
	r := newRenderer(t)
	if _, err := r.Render(t.Context(), greedy, []byte(`{"size": 400000000}`)); !errors.Is(err, errMemory) {
		t.Fatalf("error = %v", err)
	}
	r.laneTaken = true
	if _, err := r.Render(t.Context(), greedy, []byte(`{"size": 4}`)); err == nil || fault.IsPermanent(err) {
		t.Errorf("error = %v, want one that passes", err)
	}
	wantValue(t, r, "{{ .name }}", `"shop"`)
	r.laneTaken = false
	if got, err := r.Render(t.Context(), greedy, []byte(`{"size": 4}`)); err != nil || string(got) != "4" {
		t.Errorf("with modest variables = %s, %v", got, err)
	}
}

func TestCallersThatShareARendererGetTheirOwnResults(t *testing.T) {
	r := newRenderer(t)
	var callers sync.WaitGroup
	for caller := range 4 * maxProcesses {
		callers.Go(func() {
			for round := range 10 {
				wantValue(t, r, fmt.Sprintf("{{ add %d 100 }}", caller+round), strconv.Itoa(caller+round+100))
			}
		})
	}
	callers.Wait()
}
