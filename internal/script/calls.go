package script

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Call is the words of a simple command, less their quotes and whatever is expanded in them.
type Call []string

// Has reports whether these words follow each other in the call.
func (c Call) Has(words ...string) bool {
	for i := range c {
		if slices.Equal(c[i:min(i+len(words), len(c))], words) {
			return true
		}
	}
	return false
}

// Calls lists a script's simple commands, at any depth.
func Calls(text string) (calls []Call) {
	syntax.Walk(parse(text), func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			calls = append(calls, words(statement))
		}
		return true
	})
	return calls
}

// A Value is a word as far as it can be known: its plain Text, or a Variable with Text for its default.
type Value struct{ Text, Variable string }

// Assignments lists what a script may give each variable.
func Assignments(text string) map[string][]Value {
	assigned := map[string][]Value{}
	syntax.Walk(parse(text), func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				assigned[node.Name.Value] = append(assigned[node.Name.Value], valueOf(node.Value.Parts))
			}
		case *syntax.WordIter:
			for _, item := range node.Items {
				assigned[node.Name.Value] = append(assigned[node.Name.Value], valueOf(item.Parts))
			}
		}
		return true
	})
	return assigned
}

func valueOf(parts []syntax.WordPart) (v Value) {
	for _, part := range parts {
		var next Value
		switch part := part.(type) {
		case *syntax.Lit:
			next.Text = part.Value
		case *syntax.SglQuoted:
			next.Text = part.Value
		case *syntax.DblQuoted:
			next = valueOf(part.Parts)
		case *syntax.ParamExp:
			next.Variable = part.Param.Value
			if part.Exp != nil && part.Exp.Word != nil && part.Exp.Op == syntax.DefaultUnsetOrNull {
				next.Text = valueOf(part.Exp.Word.Parts).Text
			}
		}
		v = Value{v.Text + next.Text, cmp.Or(v.Variable, next.Variable)}
	}
	return v
}

// BeginsWithSetPlusE reports whether a script's first command turns errexit off.
func BeginsWithSetPlusE(text string) bool {
	statements := parse(text).Stmts
	if len(statements) == 0 || !calls(statements[0], "set") {
		return false
	}
	first := Call(words(statements[0]))
	turnsOff := func(word string) bool { return strings.HasPrefix(word, "+") && strings.Contains(word, "e") }
	return slices.ContainsFunc(first, turnsOff) || first.Has("+o", "errexit")
}
