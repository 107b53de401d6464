// Package ui draws plans, trees and progress.
package ui

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// Screen is an output stream, which may be a terminal.
type Screen struct {
	io.Writer
	// fd is -1 unless the stream is a terminal.
	fd     int
	colour bool
}

// NewScreen wraps an output stream.
func NewScreen(w io.Writer) Screen {
	s := Screen{Writer: w, fd: terminalOf(w)}
	s.colour = s.live() && os.Getenv("NO_COLOR") == ""
	return s
}

func terminalOf(stream any) int {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return int(file.Fd())
	}
	return -1
}

// live reports whether the cursor can be moved.
func (s Screen) live() bool { return s.fd >= 0 && os.Getenv("TERM") != "dumb" }

// Sayf prints a line. Its arguments may come from a manifest or a cloud, so control characters are escaped.
func (s Screen) Sayf(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(s, Plain(line))
	}
}

// Plain returns text on one line, with anything that a terminal might act on escaped.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range strings.ToValidUTF8(text, "\uFFFD") {
		switch {
		case r == '\n' || r == '\t':
			plain.WriteByte(' ')
		case unicode.IsGraphic(r):
			plain.WriteRune(r)
		default:
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

type colour int

const (
	bold, faint        colour = 1, 2
	red, green, yellow colour = 31, 32, 33
)

func (s Screen) paint(c colour, text string) string {
	if !s.colour || text == "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, text)
}

// ErrNoTerminal means that there is nobody to ask.
var ErrNoTerminal = errors.New("there is no terminal to ask on, so nothing was changed; pass --yes to go ahead")

// Confirm asks a question, and returns nil only for a yes.
func (s Screen) Confirm(ctx context.Context, in io.Reader, question string) error {
	if terminalOf(in) < 0 {
		return ErrNoTerminal
	}
	fmt.Fprintf(s, "%s [y/N] ", s.paint(bold, question))
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // the end of input counts as no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		fmt.Fprintln(s)
	}
	return errors.New("cancelled; nothing was changed")
}

// Count returns a number with its noun, such as "3 machines".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
