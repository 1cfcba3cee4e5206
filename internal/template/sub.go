package template

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/spelling"
)

// segment is literal text of an Fn::Sub string, or the inside of one ${...}.
type segment struct {
	text     string
	variable bool
	line     int
}

func segments(n *node) iter.Seq[segment] {
	return func(yield func(segment) bool) {
		rest, line := n.text, n.line
		if n.block {
			line++
		}
		for rest != "" {
			next, length := firstSegment(rest)
			next.line = line
			if !yield(next) {
				return
			}
			if n.block {
				line += strings.Count(rest[:length], "\n")
			}
			rest = rest[length:]
		}
	}
}

func firstSegment(text string) (first segment, length int) {
	switch start := strings.Index(text, "${"); {
	case start > 0:
		return segment{text: text[:start]}, start
	case strings.HasPrefix(text, "${!"):
		return segment{text: "${"}, len("${!")
	case start == 0:
		if end := strings.IndexByte(text, '}'); end > 0 {
			return segment{text: strings.TrimSpace(text[len("${"):end]), variable: true}, end + 1
		}
	}
	return segment{text: text}, len(text)
}

// subArguments returns a nil text if n is neither form of Fn::Sub.
func subArguments(n *node) (text *node, variables []pair) {
	switch parts := n.oneOrMany(); {
	case len(parts) == 1 && parts[0].kind == String:
		return parts[0], nil
	case len(parts) == 2 && parts[0].kind == String && parts[1].kind == Map:
		return parts[0], parts[1].pairs
	default:
		return nil, nil
	}
}

func (p parser) sub(call pair, where place) {
	text, variables := subArguments(call.value)
	if text == nil {
		p.misused(call)
		return
	}
	given := make(map[string]bool, len(variables))
	for _, variable := range variables {
		given[variable.key] = true
		p.expression(variable.value, where)
	}
	for s := range segments(text) {
		if !s.variable || given[s.text] || p.full() {
			continue
		}
		name, attribute, dotted := strings.Cut(s.text, ".")
		switch {
		case p.resources[name] != nil && where&inTests != 0:
			p.fail(s.line, "${%s} can't be used here: conditions and rules are settled before any resource exists. Use a parameter.", s.text)
		case !p.declares(name), dotted && (attribute == "" || p.parameters[name] != nil):
			p.unknownVariable(call, s, variables)
		}
	}
}

func (p parser) unknownVariable(call pair, s segment, variables []pair) {
	which := "Fn::Sub"
	if s.line != call.line {
		which = fmt.Sprintf("the Fn::Sub at %v", Position{p.file, call.line})
	}
	name, _, _ := strings.Cut(s.text, ".")
	names := slices.AppendSeq(slices.Collect(p.names), (&node{pairs: variables}).keys())
	guess := ""
	if closest := spelling.Closest(name, slices.Values(names)); closest != "" && closest != name {
		guess = " Or did you mean " + closest + "?"
	}
	p.fail(s.line, "${%[1]s} in %[2]s is not a parameter, a resource or an attribute. If it is a shell variable, write ${!%[1]s}.%[3]s", abridge(s.text), which, guess)
}

func (e *evaluator) sub(argument *node) Value {
	text, variables := subArguments(argument)
	given := make(map[string]Value, len(variables))
	for _, variable := range variables {
		given[variable.key] = e.evaluate(variable.value)
	}
	var parts []Value
	for s := range segments(text) {
		part, isGiven := given[s.text]
		switch resource, attribute, dotted := strings.Cut(s.text, "."); {
		case !s.variable:
			part = Text(s.text)
		case isGiven:
		case dotted:
			part = e.getAtt(s.line, resource, attribute)
		default:
			part = e.ref(s.line, s.text)
		}
		if part.Kind != String {
			part = e.wrongKind(s.line, "${"+s.text+"}", part, String)
		}
		parts = append(parts, part)
	}
	return e.concatenate(text.line, parts, Text(""))
}
