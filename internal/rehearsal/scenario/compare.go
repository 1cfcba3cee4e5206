package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
)

// Difference is one way in which a report is not as a scenario expects.
type Difference struct {
	At template.Position
	// What names the step and the value, such as "step 2 (UPDATE): outputs.Action".
	What           string
	Wanted, Actual string
	// Causes are the failures behind a status that was not expected.
	Causes []rehearsal.Failure
}

func (d Difference) String() string {
	text := fmt.Sprintf("%v: %s\n  wanted: %s\n  actual: %s", d.At, d.What, d.Wanted, d.Actual)
	for _, cause := range d.Causes {
		text += "\n  " + strings.ReplaceAll(cause.String(), "\n", "\n    ")
	}
	return text
}

type comparison struct {
	file        string
	realAccount bool
	declared    rehearsal.Names
	found       []Difference
}

// Compare holds the report of Play against the scenario. It has passed if there is no difference.
func (s *Scenario) Compare(report rehearsal.Report, realAccount bool) []Difference {
	c := &comparison{file: s.File, realAccount: realAccount, declared: report.Declared}
	var failures []rehearsal.Failure
	for _, step := range report.Steps {
		failures = append(failures, step.Failures...)
	}
	played, last := report.Steps, report.Steps[len(report.Steps)-1]
	if last.Action == "DELETE" {
		played = played[:len(played)-1]
	}
	foreseen := true // the status of the last step that was played
	notReached := func(line int, label, wanted string) {
		if foreseen { // or else that status is the difference
			c.add(line, label, wanted, "not reached, because the stack was "+played[len(played)-1].Status)
		}
	}
	for i, step := range s.Steps {
		label := fmt.Sprint("step ", i+1)
		if i == len(played) {
			notReached(step.line, label, "an update")
			break
		}
		foreseen = c.step(label+" ("+played[i].Action+")", step.line, step.expect, played[i])
	}
	if last.Action == "DELETE" {
		c.step("delete", 0, s.delete, last)
	} else if s.delete != nil {
		notReached(s.delete.Line, "delete", "a delete")
	}
	switch {
	case s.leftovers != nil:
		c.leftovers(s.leftovers, report.Leftovers)
	case len(report.Leftovers) > 0 && !strings.HasSuffix(last.Status, "_FAILED"): // that status was expected, or is a difference already
		c.add(0, "leftovers", "[]", show(asJSON(report.Leftovers)), failures...)
	}
	return c.found
}

// leftovers passes none that the expectation doesn't name.
func (c *comparison) leftovers(wanted *yaml.Node, actual []string) {
	c.value("leftovers", wanted, asJSON(actual))
	parts := find(wanted, "contains")
	if parts == nil || !matches(wanted, asJSON(actual)) {
		return
	}
	others := slices.DeleteFunc(slices.Clone(actual), func(leftover string) bool {
		return slices.ContainsFunc(oneOrMany(parts), func(part *yaml.Node) bool { return contains(leftover, part.Value) })
	})
	if len(others) > 0 {
		c.add(wanted.Line, "leftovers", "nothing but "+describe(wanted), "also "+show(others))
	}
}

func (c *comparison) add(line int, what, wanted, actual string, causes ...rehearsal.Failure) {
	c.found = append(c.found, Difference{template.Position{File: c.file, Line: line}, what, wanted, actual, causes})
}

// step compares the rest only if the status is right, since a failure would make everything differ.
func (c *comparison) step(label string, line int, expect *yaml.Node, step rehearsal.Step) (rightStatus bool) {
	status := cmp.Or(find(expect, "status"), &yaml.Node{Kind: yaml.ScalarNode, Value: step.Action + "_COMPLETE", Line: line})
	before := len(c.found)
	if c.value(label+": status", status, step.Status); len(c.found) > before {
		c.found[before].Causes = step.Failures
		return false
	}
	for _, name := range slices.Sorted(maps.Keys(step.Resources)) {
		wanted := find(find(expect, "resources"), name)
		if failure := step.Resources[name].Failure; failure != "" && !speaksOfFailure(wanted) {
			c.add(line, label+": resources."+name+".failure", "none: its NoWait run must succeed", show(failure))
		}
	}
	if expect != nil {
		c.fields(label+": ", expect, c.complete(label+": ", expect, step))
	}
	return true
}

// speaksOfFailure reports whether an expectation will be held against a resource's failure. A null exitCode is not: a time-out has none either.
func speaksOfFailure(wanted *yaml.Node) bool {
	code := find(wanted, "exitCode")
	return find(wanted, "failure") != nil || code != nil && !isNull(code)
}

func (c *comparison) fields(prefix string, wanted *yaml.Node, actual map[string]any) {
	_, isResource := actual["runs"].(float64)
	for _, entry := range pairsOf(wanted) {
		key := entry[0].Value
		switch value, exists := actual[key]; {
		case key == "log" && isResource && c.realAccount:
		case exists:
			c.value(prefix+key, entry[1], value)
		case key == "reason", key == "failure": // the report leaves them out when they are empty
			c.value(prefix+key, entry[1], "")
		case !isNull(entry[1]):
			c.add(entry[0].Line, prefix+key, describe(entry[1]), "nothing."+spelling.DidYouMean(key, slices.Sorted(maps.Keys(actual))))
		}
	}
}

func (c *comparison) value(what string, wanted *yaml.Node, actual any) {
	fields, isMap := actual.(map[string]any)
	items, isList := actual.([]any)
	switch {
	case wanted.Kind == yaml.MappingNode && isMap:
		c.fields(what+".", wanted, fields)
	case wanted.Kind == yaml.SequenceNode && isList && len(items) == len(wanted.Content):
		for i, item := range items {
			c.value(fmt.Sprint(what, ".", i), wanted.Content[i], item)
		}
	case !matches(wanted, actual):
		c.add(wanted.Line, what, describe(wanted), show(actual))
	}
}

// matches goes by a scalar's text, so that 740 needs no quotes to match "740".
func matches(wanted *yaml.Node, actual any) bool {
	if parts := find(wanted, "contains"); parts != nil {
		return !slices.ContainsFunc(oneOrMany(parts), func(part *yaml.Node) bool { return !contains(actual, part.Value) })
	}
	switch actual := actual.(type) {
	case string:
		return wanted.Kind == yaml.ScalarNode && (wanted.Value == actual || isNull(wanted) && actual == "")
	case float64:
		number, err := strconv.ParseFloat(wanted.Value, 64)
		return err == nil && number == actual
	case []any:
		return isNull(wanted) && len(actual) == 0
	case map[string]any:
		return isNull(wanted) && len(actual) == 0
	}
	return false
}

func oneOrMany(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

func contains(actual any, part string) bool {
	if items, isList := actual.([]any); isList {
		return slices.ContainsFunc(items, func(item any) bool { return contains(item, part) })
	}
	return strings.Contains(fmt.Sprint(actual), part)
}

func describe(wanted *yaml.Node) string {
	switch parts := find(wanted, "contains"); {
	case parts != nil:
		return "something that contains " + show(valueOf(parts).Plain())
	case isNull(wanted):
		return "nothing"
	case wanted.ShortTag() == "!!int", wanted.ShortTag() == "!!float":
		return wanted.Value
	}
	return show(valueOf(wanted).Plain())
}

// show writes a value as JSON. Of a long one it keeps both ends.
func show(value any) string {
	const end = 1000
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings, numbers, lists and maps always encode
	text := strings.TrimSpace(out.String())
	if len(text) <= 3*end {
		return text
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s ... (%d more bytes) ... %s", text[:end], len(text)-2*end, text[len(text)-end:]), "")
}

func asJSON(value any) (plain any) {
	data, _ := json.Marshal(value)   // a report always marshals,
	_ = json.Unmarshal(data, &plain) // and reads back
	return plain
}

func (s *Scenario) expectsLog() bool {
	hasLog := func(expect *yaml.Node) bool {
		resources := find(expect, "resources")
		return resources != nil && slices.ContainsFunc(resources.Content, func(r *yaml.Node) bool { return find(r, "log") != nil })
	}
	return hasLog(s.delete) || slices.ContainsFunc(s.Steps, func(step Step) bool { return hasLog(step.expect) })
}
