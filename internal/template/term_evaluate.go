package template

import (
	"cmp"
	"slices"
	"strconv"
)

// termEvaluator evaluates to terms where the evaluator gives stand-ins. A stand-in
// forgets how it was made: every item of an unknown list has the same one, for example.
type termEvaluator struct {
	*evaluator
	outline *Outline
}

func (e termEvaluator) value(n *node) Value {
	if n == nil {
		return Value{}
	}
	if _, rewritten := n.macro(); rewritten {
		return e.ofMacro()
	}
	call, isCall := n.call()
	if !isCall {
		return e.written(n)
	}
	if _, rewritten := call.argumentMacro(); rewritten {
		return e.ofMacro()
	}
	v := e.evaluate(n)
	if !v.anywhere(func(part Value) bool { return !part.known() }) {
		return v
	}
	switch items := call.value.items; call.key {
	case "Ref", "Fn::GetAtt":
		return e.reference(v)
	case "Fn::If":
		return e.choice(items[0], items[1], items[2])
	case "Fn::Sub":
		return e.substitution(call.value)
	case "Fn::Join":
		return e.joined(call.value.line, e.value(items[0]), e.value(items[1]))
	case "Fn::Select":
		return selected(e.value(items[0]), e.value(items[1]))
	case "Fn::FindInMap":
		arguments := e.value(call.value)
		return termOf(AnyValue, call.key, arguments, e.reachable(e.root.get("Mappings"), arguments.Items))
	case "Fn::ImportValue": // an export can't change while it is imported
		return termOf(AnyValue, call.key, e.value(call.value), Term(AnyValue, "an import", ""))
	case "Fn::GetAZs":
		return termOf(AnyValue, call.key, e.value(call.value), Term(AnyValue, call.key, ""))
	case "Fn::GetStackOutput":
		output := Term(AnyValue, "another stack's output", e.outline.moment)
		return termOf(AnyValue, call.key, e.value(call.value), output)
	}
	return termOf(AnyValue, call.key, e.value(call.value))
}

func (e termEvaluator) ofMacro() Value {
	return Term(OptionalValue, "what a macro makes", e.outline.moment)
}

// written evaluates a scalar, a list or a map.
func (e termEvaluator) written(n *node) Value {
	v := Value{Kind: n.kind, Text: n.text}
	for _, item := range n.items {
		if value := e.value(item); value.Kind != None {
			v.Items = append(v.Items, value)
		}
	}
	for _, entry := range n.pairs {
		if value := e.value(entry.value); value.Kind != None {
			v.Fields = append(v.Fields, Field{entry.key, value})
		}
	}
	if slices.ContainsFunc(v.Items, Value.IsOptional) { // not even its length is known
		return termOf(AnyValue, "list", v)
	}
	return v
}

// reference makes a term of a resource that a transform or a module adds. Any other has one already.
func (e termEvaluator) reference(v Value) Value {
	if v.known() || v.HasTerm() {
		return v
	}
	return Term(AnyValue, cmp.Or(v.unknown[0].Name, "a reference"), e.outline.moment)
}

func (e termEvaluator) choice(condition, ifTrue, ifFalse *node) Value {
	switch test := e.condition(condition); {
	case test.known() && test.holds():
		return e.value(ifTrue)
	case test.known():
		return e.value(ifFalse)
	}
	a, b := e.attempt(ifTrue), e.attempt(ifFalse)
	kind := AnyValue
	if a.Kind == None || b.Kind == None || a.IsOptional() || b.IsOptional() {
		kind = OptionalValue
	}
	return termOf(kind, "Fn::If", e.conditionTerm(condition), a, b)
}

// attempt evaluates what CloudFormation may never look at, so a mistake in it is none.
func (e termEvaluator) attempt(n *node) Value {
	if e.err != nil {
		return Value{}
	}
	v := e.value(n)
	if e.err != nil && e.spent <= budget {
		e.err = nil
		return Term(OptionalValue, "a value that can't be evaluated", e.outline.moment)
	}
	return v
}

// conditionTerm is the term of an undecided condition.
func (e termEvaluator) conditionTerm(name *node) Value {
	term, seen := e.outline.undecided[name.text]
	if !seen {
		term = e.testTerm(e.conditions[name.text])
		e.outline.undecided[name.text] = term
	}
	return term
}

func (e termEvaluator) testTerm(n *node) Value {
	if test := e.test(n); test.known() {
		return test
	}
	if name := n.get("Condition"); name != nil {
		return e.conditionTerm(name)
	}
	call, _ := n.call()
	if !slices.Contains([]string{"Fn::And", "Fn::Or", "Fn::Not"}, call.key) {
		return e.value(n)
	}
	var tests []Value
	for _, item := range call.value.items {
		tests = append(tests, e.testTerm(item))
	}
	return termOf(AnyValue, call.key, tests...)
}

// substitution leaves Fn::Sub to the evaluator, one segment at a time.
func (e termEvaluator) substitution(argument *node) Value {
	text, variables := subArguments(argument)
	given := &node{kind: Map, pairs: variables}
	var parts []Value
	for s := range segments(text) {
		switch {
		case !s.variable:
			parts = append(parts, Text(s.text))
		case given.get(s.text) != nil:
			parts = append(parts, e.value(given.get(s.text)))
		default:
			parts = append(parts, e.reference(e.sub(&node{kind: String, line: s.line, text: "${" + s.text + "}"})))
		}
	}
	return e.concatenate(text.line, parts, Text(""))
}

func (e termEvaluator) joined(line int, between, list Value) Value {
	if list.Kind != List {
		return termOf(AnyValue, "Fn::Join", between, list)
	}
	return e.concatenate(line, list.Items, between)
}

func selected(index, list Value) Value {
	if i, err := strconv.Atoi(index.Text); err == nil && i >= 0 && i < len(list.Items) {
		return list.Items[i]
	}
	return termOf(AnyValue, "Fn::Select", index, list)
}

// reachable returns the part of the mappings that Fn::FindInMap can reach with these keys.
func (e termEvaluator) reachable(table *node, keys []Value) Value {
	if _, rewritten := table.macro(); rewritten || len(keys) == 0 || !table.is(Map) {
		return e.value(table)
	}
	part := Value{Kind: Map}
	for _, entry := range table.pairs {
		if Compare(keys[0], Text(entry.key)) != Differs {
			part.Fields = append(part.Fields, Field{entry.key, e.reachable(entry.value, keys[1:])})
		}
	}
	return part
}
