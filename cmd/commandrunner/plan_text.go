package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/plan"
	"github.com/example/commandrunner/internal/spec"
)

// planText is a plan for people: a line for each resource, and a summary.
func planText(p *plan.Plan, to stream) string {
	width := 0
	for name := range p.Resources {
		width = max(width, len(name))
	}
	var text strings.Builder
	for _, name := range p.Names() {
		r := p.Resources[name]
		mark := " "
		if deletes(r) {
			mark = "!"
		}
		line := printable(fmt.Sprintf("%s %-*s  %-7s  %s", mark, width, name, r.Change, planPhrase(r)))
		text.WriteString(to.paint(planColour(r), line) + "\n")
	}
	if text.Len() > 0 {
		text.WriteString("\n")
	}
	return text.String() + planSummary(p, to)
}

func deletes(r plan.Resource) bool { return slices.Contains(r.Runs, spec.DeleteCommand) }

func planColour(r plan.Resource) colour {
	switch {
	case deletes(r) || r.Refused != "":
		return red
	case !r.Certain:
		return yellow
	case len(r.Runs) > 0:
		return bold
	}
	return faint
}

func planPhrase(r plan.Resource) string {
	var scripts []string
	for _, script := range r.Runs {
		scripts = append(scripts, string(script))
	}
	phrase := strings.Join(scripts, ", then ")
	switch {
	case r.Refused != "":
		return "is refused: " + r.Refused
	case len(scripts) == 0 && r.Certain:
		phrase = "runs nothing"
	case len(scripts) == 0:
		phrase = "is uncertain"
	case r.Certain:
		phrase = "runs " + phrase
	default:
		phrase = "may run " + phrase
	}
	if len(r.Because) > 0 {
		phrase += ", because of " + strings.Join(r.Because, ", ")
	}
	if r.Retained {
		phrase += "; a Retain policy skips DeleteCommand"
	}
	if len(r.DependsOn) > 0 {
		phrase += " (depends on " + strings.Join(r.DependsOn, "; ") + ")"
	}
	return phrase
}

func planSummary(p *plan.Plan, to stream) string {
	var certain, uncertain int
	var deleted []string
	for _, name := range p.Names() {
		r := p.Resources[name]
		if r.Certain {
			certain += len(r.Runs)
		} else {
			uncertain += max(1, len(r.Runs))
		}
		if deletes(r) {
			deleted = append(deleted, name)
		}
	}
	var summary string
	switch {
	case p.IsRefused():
		summary = "The deployment would fail, and be rolled back."
	case uncertain > 0:
		summary = fmt.Sprintf("Commands that would run: %d. Uncertain: %d.", certain, uncertain)
	case certain > 0:
		summary = fmt.Sprintf("Commands that would run: %d.", certain)
	default:
		summary = "No command would run."
	}
	if len(deleted) > 0 {
		summary += "\n" + to.paint(red, printable("! Check the DeleteCommand of "+strings.Join(deleted, ", ")+"."))
	}
	return summary + "\n"
}
