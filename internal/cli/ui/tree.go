package ui

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/bulkhead/bulkhead/internal/engine/inspect"
)

type row struct {
	branch string
	node   inspect.Node
}

func flatten(rows []row, node inspect.Node, branch, indent string) []row {
	rows = append(rows, row{branch, node})
	for i, child := range node.Children {
		if i == len(node.Children)-1 {
			rows = flatten(rows, child, indent+"└─ ", indent+"   ")
		} else {
			rows = flatten(rows, child, indent+"├─ ", indent+"│  ")
		}
	}
	return rows
}

func rowsOf(trees []inspect.Node) []row {
	var rows []row
	for _, tree := range trees {
		rows = flatten(rows, tree, "", "")
	}
	return rows
}

func colourOf(state inspect.State) colour {
	switch state {
	case inspect.Ready, inspect.Gone:
		return green
	case inspect.Stalled:
		return red
	default:
		return yellow
	}
}

// lines lays rows out in columns. A width above zero cuts each line to fit.
func (s Screen) lines(rows []row, width int) []string {
	nameWidth := 0
	for _, r := range rows {
		nameWidth = max(nameWidth, utf8.RuneCountInString(r.branch+r.node.Name))
	}
	lines := make([]string, len(rows))
	for i, r := range rows {
		line := fmt.Sprintf("%-*s  %-8s  %s", nameWidth, r.branch+Plain(r.node.Name), r.node.State, Plain(r.node.Detail))
		if runes := []rune(line); width > 1 && len(runes) >= width {
			line = string(runes[:width-2]) + "…"
		}
		state := "  " + string(r.node.State)
		lines[i] = strings.Replace(strings.TrimRight(line, " "), state, s.paint(colourOf(r.node.State), state), 1)
	}
	return lines
}

// Tree prints a cluster, with the root cause of any trouble on top.
func (s Screen) Tree(tree inspect.Node, cause *inspect.Node) {
	if cause != nil {
		fmt.Fprintf(s, "%s %s: %s\n\n", s.paint(colourOf(cause.State), string(cause.State)+":"), Plain(cause.Name), Plain(cause.Detail))
	}
	for _, line := range s.lines(rowsOf([]inspect.Node{tree}), 0) {
		fmt.Fprintln(s, line)
	}
}

// Progress shows trees as they change: redrawn in place on a terminal, and a line for each change elsewhere.
type Progress struct {
	screen Screen
	start  time.Time
	drawn  int
	latest map[string]remark
}

// remark is the plain line about one object.
type remark struct {
	text  string
	since time.Time
	said  bool
}

// passing is how long a wait must last to be worth a plain line.
const passing = time.Second

// NewProgress starts the clock.
func (s Screen) NewProgress() *Progress {
	return &Progress{screen: s, start: time.Now(), latest: map[string]remark{}}
}

// Show replaces what was shown last.
func (p *Progress) Show(trees []inspect.Node) {
	elapsed := time.Since(p.start).Truncate(time.Second)
	if p.screen.live() {
		p.redraw(rowsOf(trees), elapsed)
		return
	}
	// Clusters in two namespaces may share names, so each tree is followed apart.
	for i, tree := range trees {
		for _, r := range flatten(nil, tree, "", "") {
			line := strings.TrimSuffix(fmt.Sprintf("%s %s: %s", r.node.Name, r.node.State, r.node.Detail), ": ")
			key := fmt.Sprint(i, r.node.Name)
			latest := p.latest[key]
			if latest.text != line {
				latest = remark{text: line, since: time.Now()}
			}
			if !latest.said && (r.node.State != inspect.Waiting || time.Since(latest.since) >= passing) {
				latest.said = true
				fmt.Fprintf(p.screen, "[%s] %s\n", elapsed, Plain(line))
			}
			p.latest[key] = latest
		}
	}
}

func (p *Progress) redraw(rows []row, elapsed time.Duration) {
	width, height, err := term.GetSize(p.screen.fd)
	if err != nil || height < 5 {
		width, height = 80, 24
	}
	// The cursor cannot go back above the top of the screen.
	footer := elapsed.String()
	if room := height - 2; len(rows) > room {
		shown := mostTelling(rows, room)
		footer += fmt.Sprintf(", %d more not shown", len(rows)-len(shown))
		rows = shown
	}
	var frame strings.Builder
	if p.drawn > 0 {
		fmt.Fprintf(&frame, "\x1b[%dF", p.drawn)
	}
	for _, line := range append(p.screen.lines(rows, width), p.screen.paint(faint, footer)) {
		frame.WriteString(line + "\x1b[K\n")
	}
	fmt.Fprint(p.screen, frame.String(), "\x1b[J")
	p.drawn = len(rows) + 1
}

// mostTelling leaves out what is ready, and then whatever else does not fit.
func mostTelling(rows []row, room int) []row {
	var kept []row
	for _, r := range rows {
		if len(kept) < room && (r.node.State != inspect.Ready || r.branch == "") {
			kept = append(kept, r)
		}
	}
	return kept
}
