package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/example/commandrunner/internal/rehearsal"
)

// detail is how much a printer says.
type detail int

const (
	onlyNotes detail = iota // standard output is kept for a report
	results                 // and commands' output
	everything
)

// printer tells people what happens in a rehearsal.
type printer struct {
	screen    *screen
	detail    detail
	simulated bool

	action       string
	steps        int
	placeholders int // created or updated in this step
	busy         map[string]bool
	said         map[string]string // each resource's latest progress
}

const (
	nameWidth = 14
	// margin is as wide as an event's time.
	margin = "          "
)

func (p *printer) event(e rehearsal.Event) {
	switch e.Kind {
	case rehearsal.Account:
		p.screen.say(p.screen.stderr, p.screen.stderr.paint(bold, printable(e.Text)))
	case rehearsal.Note:
		p.screen.note(e.Text)
	case rehearsal.RunFailed:
		p.timed(e, p.paintStatus(rehearsal.RunFailedStatus)+"  "+printable(e.Text))
	case rehearsal.StepStarted:
		p.stepStarted(e)
	case rehearsal.StackEvent:
		p.stackEvent(e)
	case rehearsal.Progress:
		p.said[e.Resource] = e.Text
		p.timed(e, p.paint(faint, printable(e.Text)))
	case rehearsal.Placeholder:
		p.placeholder(e)
	case rehearsal.Output:
		p.output(e)
	case rehearsal.StepEnded:
		p.stepEnded(e.Step)
	}
}

func (p *printer) line(format string, args ...any) {
	if p.detail >= results {
		p.screen.say(p.screen.stdout, strings.TrimRight(fmt.Sprintf(format, args...), " "))
	}
}

func (p *printer) paint(c colour, text string) string { return p.screen.stdout.paint(c, text) }

func (p *printer) paintStatus(status string) string {
	switch {
	case strings.Contains(status, "FAILED"), strings.Contains(status, "ROLLBACK"):
		return p.paint(red, status)
	case strings.HasSuffix(status, "_COMPLETE"):
		return p.paint(green, status)
	default:
		return status
	}
}

func (p *printer) stepStarted(e rehearsal.Event) {
	if p.steps++; p.steps > 1 {
		p.line("")
	}
	p.action, p.placeholders, p.busy, p.said = e.Status, 0, map[string]bool{}, map[string]string{}
	p.line("%s", p.paint(bold, strings.TrimSpace(e.Status+" "+printable(e.Text))))
	p.screen.setProgress(p.action)
}

// stackEvent leaves out a reason that the handler has just given as progress.
func (p *printer) stackEvent(e rehearsal.Event) {
	p.track(e)
	if e.Text == p.said[e.Resource] {
		e.Text = ""
	}
	delete(p.said, e.Resource)
	p.timed(e, p.paintStatus(e.Status)+"  "+printable(e.Text))
}

// track keeps the line of progress current.
func (p *printer) track(e rehearsal.Event) {
	if e.Resource != "" && strings.HasSuffix(e.Status, "_IN_PROGRESS") {
		p.busy[e.Resource] = true
	} else {
		delete(p.busy, e.Resource)
	}
	const mostNamed = 3
	switch count := len(p.busy); {
	case count == 0:
		p.screen.setProgress(p.action)
	case count <= mostNamed:
		p.screen.setProgress(p.action + ": waiting for " + strings.Join(slices.Sorted(maps.Keys(p.busy)), ", "))
	default:
		p.screen.setProgress(fmt.Sprintf("%s: waiting for %d resources", p.action, count))
	}
}

func (p *printer) timed(e rehearsal.Event, text string) {
	if p.detail < everything {
		return
	}
	at := p.paint(faint, fmt.Sprintf("%7.1fs", e.At.Seconds()))
	p.line("%s  %-*s %s", at, nameWidth, cmp.Or(e.Resource, rehearsal.StackLabel), hang(text, len(margin)+nameWidth+1))
}

func (p *printer) beside(resource, text string) {
	p.line("%s%-*s %s", margin, nameWidth, resource, text)
}

func (p *printer) output(e rehearsal.Event) {
	if p.detail < results {
		return
	}
	// A progress bar redraws its line after each CR, and only the last is worth a line.
	text := strings.TrimRight(e.Text, "\r")
	p.beside(e.Resource, p.paint(faint, "| ")+printable(text[strings.LastIndexByte(text, '\r')+1:]))
}

func (p *printer) placeholder(e rehearsal.Event) {
	if p.placeholders++; p.detail < everything || len(e.Properties) == 0 {
		return
	}
	p.beside(e.Resource, p.paint(faint, "placeholder for "+printable(e.Type)+", which gets:"))
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(e.Properties) // strings, lists and maps always encode
	for line := range strings.Lines(text.String()) {
		p.beside("", "  "+printable(strings.TrimSuffix(line, "\n")))
	}
}

func (p *printer) stepEnded(step *rehearsal.Step) {
	if p.placeholders > 0 && p.detail == everything {
		p.line("%s", p.paint(faint, fmt.Sprintf("Resources of other types are not checked: this step had %s.", count(p.placeholders, "placeholder"))))
	}
	unit := "s"
	if p.simulated {
		unit = "simulated seconds"
	}
	p.line("%s in %.1f %s, with %s and %s.", p.paintStatus(step.Status), step.Seconds, unit, count(step.Instances, "instance"), count(step.AWSCalls, "AWS call"))
	if len(step.Outputs) > 0 {
		p.line("Outputs:")
	}
	for _, name := range slices.Sorted(maps.Keys(step.Outputs)) {
		p.line("  %s = %s", name, hang(printable(step.Outputs[name]), len(name)+len("   = ")))
	}
}

// summary repeats the failures, which a long list of events would bury.
func (p *printer) summary(report rehearsal.Report, passed bool) {
	p.line("")
	p.failures(p.screen.stdout, report)
	switch {
	case passed:
		p.line("%s", p.paint(green, "Every step succeeded, and nothing is left behind."))
	case len(report.Leftovers) == 0:
		p.line("%s Nothing is left behind.", p.paint(red, "The rehearsal failed."))
	default:
		p.line("%s", p.paint(red, "The rehearsal failed."))
	}
}

// failures says why the rehearsal failed, if it did.
func (p *printer) failures(to stream, report rehearsal.Report) {
	failed := false
	for _, step := range report.Steps {
		for _, f := range step.Failures {
			failed = true
			f.Status = to.paint(red, f.Status)
			f.Reason = hang(printable(f.Reason), 2)
			p.screen.say(to, f.String())
		}
	}
	if failed && p.simulated {
		p.screen.say(to, to.paint(faint, "Any aws command above is what a real deployment would advise. Don't run it: what it names was simulated."))
	}
	if len(report.Leftovers) > 0 {
		p.screen.say(to, to.paint(red, "Left behind:"))
	}
	for _, leftover := range report.Leftovers {
		p.screen.say(to, "  "+printable(leftover))
	}
}

// hang indents every line but the first.
func hang(text string, width int) string {
	return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", width))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
