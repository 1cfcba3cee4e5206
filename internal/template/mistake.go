package template

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/spelling"
)

// Position is a line of a template. Line is 0 for the file as a whole.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Mistake is something wrong or doubtful in a template, with its likely fix.
type Mistake struct {
	At      Position
	Message string
}

func (m Mistake) Error() string { return m.At.String() + ": " + m.Message }

// Mistakes is the error of Parse and Bind, in file order.
type Mistakes []Mistake

func (m Mistakes) Error() string {
	lines := make([]string, len(m))
	for i, mistake := range m {
		lines[i] = mistake.Error()
	}
	return strings.Join(lines, "\n")
}

// At makes Mistakes of an error, unless it is such already.
func At(position Position, err error) Mistakes {
	if mistakes, ok := errors.AsType[Mistakes](err); ok {
		return mistakes
	}
	return Mistakes{{position, err.Error()}}
}

// maxFindings keeps a badly broken file from filling the screen.
const maxFindings = 20

// findings collects what is wrong with one file, so that one run shows it all.
type findings struct {
	file     string
	mistakes Mistakes
	warnings []Mistake
}

func (f *findings) fail(line int, format string, args ...any) {
	f.mistakes = f.add(f.mistakes, line, format, args)
}

func (f *findings) warn(line int, format string, args ...any) {
	f.warnings = f.add(f.warnings, line, format, args)
}

func (f *findings) add(list []Mistake, line int, format string, args []any) []Mistake {
	if len(list) == maxFindings {
		return list
	}
	found := Mistake{Position{f.file, line}, fmt.Sprintf(format, args...)}
	if slices.Contains(list, found) {
		return list
	}
	return append(list, found)
}

// run stops at the first stage that finds a mistake.
func (f *findings) run(stages ...func()) {
	for _, stage := range stages {
		if !f.failed() {
			stage()
		}
	}
}

func (f *findings) failed() bool { return len(f.mistakes) > 0 }

func (f *findings) full() bool { return len(f.mistakes) == maxFindings }

func (f *findings) err() error {
	if !f.failed() {
		return nil
	}
	slices.SortStableFunc(f.mistakes, func(a, b Mistake) int { return cmp.Compare(a.At.Line, b.At.Line) })
	return f.mistakes
}

// advise suggests the candidate that name is a slip for, or else the fallback.
func advise(name string, candidates iter.Seq[string], fallback string) string {
	if closest := spelling.Closest(name, candidates); closest != "" {
		return "Did you mean " + closest + "?"
	}
	return fallback
}

func abridge(text string) string {
	const most = 200
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
