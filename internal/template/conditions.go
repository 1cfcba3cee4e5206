package template

import (
	"slices"
	"strconv"
	"strings"
)

// A truth is the String "true" or "false". It means nothing unless it is known.
func truth(holds bool, inputs ...Value) Value {
	return Text(strconv.FormatBool(holds)).From(inputs...)
}

func (v Value) holds() bool { return v.Text == "true" }

// condition evaluates a named condition, once.
func (e *evaluator) condition(name *node) Value {
	answer, seen := e.truths[name.text]
	if seen && answer.Kind == None {
		return e.fail(name.line, "the condition %s depends on itself. Break the cycle.", name.text)
	}
	if !seen {
		e.truths[name.text] = Value{}
		result := e.test(e.conditions[name.text])
		// One reason is enough, and conditions built on each other would double them.
		answer = Value{Kind: String, Text: result.Text, unknown: result.unknown[:min(len(result.unknown), 1)]}
		e.truths[name.text] = answer
	}
	return answer
}

func (e *evaluator) test(n *node) Value {
	if name := n.get("Condition"); name != nil {
		return e.condition(name)
	}
	v := e.evaluate(n)
	if v.known() && v.Text != "true" && v.Text != "false" {
		return e.fail(n.line, "a condition must be true or false. Compare the value with Fn::Equals.")
	}
	return v
}

func (e *evaluator) choose(condition, ifTrue, ifFalse *node) Value {
	switch test := e.condition(condition); {
	case !test.known():
		return standIn(condition.text, test.unknown[0])
	case test.holds():
		return e.evaluate(ifTrue)
	default:
		return e.evaluate(ifFalse)
	}
}

// logic evaluates the functions of conditions and rules.
func (e *evaluator) logic(call pair) Value {
	items := call.value.items
	switch call.key {
	case "Fn::Equals":
		a, b := e.evaluate(items[0]), e.evaluate(items[1])
		if isSurelySet(a) && isBlank(b) || isBlank(a) && isSurelySet(b) {
			return truth(false)
		}
		return truth(equal(a, b), a, b).From(a.Items...).From(b.Items...)
	case "Fn::Not":
		test := e.test(items[0])
		return truth(!test.holds(), test)
	case "Fn::And":
		return e.firstThatIs(false, items)
	case "Fn::Or":
		return e.firstThatIs(true, items)
	case "Fn::Contains":
		return e.allIn(e.listOfOne(items[1]), e.list(items[0], "the first argument of Fn::Contains"))
	case "Fn::EachMemberEquals":
		return e.allIn(e.list(items[0], "the first argument of Fn::EachMemberEquals"), e.listOfOne(items[1]))
	case "Fn::EachMemberIn":
		return e.allIn(e.list(items[0], "the first argument of Fn::EachMemberIn"), e.list(items[1], "the second argument of Fn::EachMemberIn"))
	case "Fn::RefAll", "Fn::ValueOf", "Fn::ValueOfAll":
		return standIn(call.key, Unknown{Source: Account, Reason: "what " + call.key + " would find in the account", At: Position{e.Name, call.line}})
	default:
		return e.fromMacro(call.line, call.key)
	}
}

// firstThatIs is Fn::Or for true and Fn::And for false. One decisive test
// settles it, even if the others are unknown.
func (e *evaluator) firstThatIs(decisive bool, tests []*node) Value {
	var results []Value
	for _, n := range tests {
		results = append(results, e.test(n))
	}
	if slices.ContainsFunc(results, func(v Value) bool { return v.known() && v.holds() == decisive }) {
		return truth(decisive)
	}
	return truth(!decisive, results...)
}

func (e *evaluator) listOfOne(n *node) Value {
	return Value{Kind: List, Items: []Value{e.text(n, "the second argument")}}
}

func (e *evaluator) allIn(members, set Value) Value {
	has := make(map[string]bool, len(set.Items))
	for _, item := range set.Items {
		has[item.Text] = true
	}
	missing := slices.ContainsFunc(members.Items, func(member Value) bool { return !has[member.Text] })
	return truth(!missing, members, set).From(members.Items...).From(set.Items...)
}

// isSurelySet is true of a made-up value, which a nested stack often gets as an optional parameter.
func isSurelySet(v Value) bool {
	return v.Text != "" && !v.known() && !slices.ContainsFunc(v.unknown, func(u Unknown) bool { return !u.MadeUp() })
}

// isBlank is true of the texts that templates use for "no value".
func isBlank(v Value) bool {
	return v.Kind == String && v.known() && slices.Contains([]string{"", "none", "null", "empty", "n/a"}, strings.ToLower(v.Text))
}

func equal(a, b Value) bool {
	sameField := func(x, y Field) bool { return x.Name == y.Name && equal(x.Value, y.Value) }
	return a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, equal) && slices.EqualFunc(a.Fields, b.Fields, sameField)
}
