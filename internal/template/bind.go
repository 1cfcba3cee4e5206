package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Bind gives the template its parameters, and evaluates all of it as far as
// can be done before a resource exists. Its error is Mistakes.
func (t *Template) Bind(inputs Inputs) (*Stack, error) {
	stack := &Stack{scope: &scope{
		Template: t, inputs: inputs,
		values: map[string]Value{}, truths: map[string]Value{}, active: map[string]*Resource{},
	}}
	b := binder{evaluator: evaluator{scope: stack.scope}, stack: stack, found: findings{file: t.Name}}
	b.found.run(b.bindParameters, b.expandLoops, b.evaluateConditions, b.applyRules, b.activate, b.preview, b.checkExports, b.refuseCycles)
	if b.found.failed() {
		return nil, b.found.err()
	}
	stack.Warnings = slices.Concat(t.Warnings, b.found.warnings)
	return stack, nil
}

type binder struct {
	evaluator
	stack *Stack
	found findings
}

// collect notes the evaluator's error, so that it can go on to the next definition.
func (b *binder) collect() {
	if b.err != nil && (b.spent <= budget || !b.found.failed()) {
		b.found.fail(b.err.At.Line, "%s", b.err.Message)
	}
	b.err = nil
}

func (b *binder) bindParameters() {
	for _, entry := range b.section("Parameters") {
		b.values[entry.key] = b.parameter(entry)
	}
}

// evaluateConditions works out every condition now, so that nothing writes to the scope later.
func (b *binder) evaluateConditions() {
	for _, entry := range b.section("Conditions") {
		b.condition(&node{text: entry.key, line: entry.line})
	}
	b.collect()
}

func (b *binder) applyRules() {
	for _, rule := range b.section("Rules") {
		applies := truth(true)
		if when := rule.value.get("RuleCondition"); when != nil {
			applies = b.test(when)
		}
		if applies.holds() || !applies.known() {
			for _, assertion := range rule.value.get("Assertions").items {
				b.assert(rule.key, assertion, applies)
			}
		}
		b.collect()
	}
}

func (b *binder) assert(rule string, assertion *node, applies Value) {
	switch result := b.test(assertion.get("Assert")).From(applies); {
	case !result.known() && rule == "CheckBootstrapVersion": // CDK adds it to every stack, and checks it itself
	case !result.known():
		b.found.warn(assertion.line, "the rule %s is not checked: it needs %s.", rule, result.unknown[0].Reason)
	case !result.holds():
		description := assertion.getOrNull("AssertDescription").text
		if description == "" {
			description = "Give them other values."
		}
		b.fail(assertion.line, "the parameters break the rule %s. %s", rule, description)
	}
}

func (b *binder) activate() {
	for _, entry := range b.section("Resources") {
		if b.TypeOf(entry.key) == "" { // it is for a macro to read
			entry.value = &node{kind: Map, line: entry.line}
		}
		if b.wanted(entry) {
			resource := b.resource(entry)
			b.active[entry.key] = resource
			b.stack.Resources = append(b.stack.Resources, resource)
		}
		b.collect()
	}
	for _, entry := range b.section("Outputs") {
		if _, rewritten := entry.value.macro(); !rewritten && !isMacro(entry.key) && b.wanted(entry) {
			b.stack.Outputs = append(b.stack.Outputs, &Output{Name: entry.key, At: Position{b.Name, entry.line}, scope: b.scope, definition: entry.value})
		}
		b.collect()
	}
}

func (b *binder) wanted(entry pair) bool {
	name := entry.value.get("Condition")
	if name == nil {
		return true
	}
	test := b.condition(name)
	if !test.known() {
		b.fail(name.line, "whether %s exists depends on %s, which only AWS knows. %s", entry.key, test.unknown[0].Reason, b.inputs.Fix(test.unknown[0]))
	}
	return test.holds()
}

func (b *binder) resource(entry pair) *Resource {
	r := &Resource{
		Name: entry.key, Type: b.TypeOf(entry.key), At: Position{b.Name, entry.line},
		DeletionPolicy:      b.policy(entry.value, "DeletionPolicy", "Delete", "Retain", "RetainExceptOnCreate", "Snapshot"),
		UpdateReplacePolicy: b.policy(entry.value, "UpdateReplacePolicy", "Delete", "Retain", "Snapshot"),
		scope:               b.scope, definition: entry.value,
	}
	if b.inputs.Attributes != nil {
		r.attributes = b.inputs.Attributes(r.Type)
	}
	if r.attributes != nil && r.DeletionPolicy == "Snapshot" { // as an UpdateReplacePolicy, CloudFormation takes it for Delete
		b.fail(r.Where("DeletionPolicy").Line, "CloudFormation refuses DeletionPolicy: Snapshot for %s, which has no snapshots. Use Delete or Retain.", r.Type)
	}
	return r
}

// policy returns one of the choices, and by default the first.
func (b *binder) policy(resource *node, key string, choices ...string) string {
	n := resource.get(key)
	switch v := b.evaluate(n); {
	case v.Kind == None:
	case !v.known():
		b.fail(n.line, "%s depends on %s, which only AWS knows. %s", key, v.unknown[0].Reason, b.inputs.Fix(v.unknown[0]))
	case slices.Contains(choices, v.Text):
		return v.Text
	default:
		b.fail(n.line, "%s can't be %s. Use one of %s.", key, v.quoted(), strings.Join(choices, ", "))
	}
	return choices[0]
}

// preview evaluates each resource and output with nothing created, which shows
// its mistakes, its unknowns, and the dependencies of the branches that are taken.
func (b *binder) preview() {
	for _, r := range b.stack.Resources {
		seen := &previewer{scope: b.scope, named: map[string]bool{}}
		b.resolver = seen
		for _, other := range r.definition.get("DependsOn").oneOrMany() {
			if b.active[other.text] != nil {
				seen.note(other.text)
			} else if b.resources[other.text] != nil {
				b.fail(other.line, "%s", b.inactive(other.text, "take it out of DependsOn, and add: Metadata: {"+b.ConditionalWait(other.text)+"}"))
			}
		}
		r.Unknowns = b.properties(r.definition).Unknowns()
		b.evaluate(r.definition.get("Metadata"))
		r.DependsOn = seen.order
		b.collect()
	}
	b.resolver = &previewer{scope: b.scope, named: map[string]bool{}}
	for _, o := range b.stack.Outputs {
		b.output(o)
		b.collect()
	}
}

// previewer is the Resolver of a stack that does not exist yet.
type previewer struct {
	*scope
	named map[string]bool
	order []string
}

func (p *previewer) note(resource string) *Resource {
	if !p.named[resource] {
		p.named[resource] = true
		p.order = append(p.order, resource)
	}
	return p.active[resource]
}

func (p *previewer) Ref(resource string) (Value, error) {
	if p.note(resource).attributes == nil {
		return MadeUp(resource, "the id of "+resource, ""), nil
	}
	return Pending(String), nil
}

func (p *previewer) GetAtt(resource, attribute string) (Value, error) {
	attributes := p.note(resource).attributes
	if attributes == nil {
		return MadeUp(resource+"."+attribute, "the attribute "+resource+"."+attribute, ""), nil
	}
	kind, exists := attributes[attribute]
	if !exists {
		names := slices.Sorted(maps.Keys(attributes))
		return Value{}, fmt.Errorf("%s has no attribute %s. %s", resource, abridge(attribute), advise(attribute, slices.Values(names), "It has "+strings.Join(names, ", ")+"."))
	}
	return Pending(kind), nil
}

func (b *binder) refuseCycles() {
	for cycle := b.findCycle(); cycle != nil && !b.found.failed(); cycle = b.findCycle() {
		if slices.ContainsFunc(cycle, b.splitServerless) {
			b.preview()
			continue
		}
		b.found.fail(b.active[cycle[0]].At.Line, "circular dependency: %s -> %s. Break the cycle by removing a Ref, Fn::GetAtt, ${} or DependsOn.", strings.Join(cycle, " -> "), cycle[0])
	}
}

func (b *binder) findCycle() (cycle []string) {
	finished := make(map[string]bool, len(b.active)) // false while on the path
	var path []string
	var visit func(name string)
	visit = func(name string) {
		if done, seen := finished[name]; seen {
			if !done && cycle == nil {
				cycle = slices.Clone(path[slices.Index(path, name):])
			}
			return
		}
		finished[name], path = false, append(path, name)
		for _, other := range b.active[name].DependsOn {
			visit(other)
		}
		finished[name], path = true, path[:len(path)-1]
	}
	for _, r := range b.stack.Resources {
		visit(r.Name)
	}
	return cycle
}

// splitServerless takes from a SAM resource the properties that SAM makes other resources
// of, and reports whether it had any. A cycle through those is none on AWS.
func (b *binder) splitServerless(name string) bool {
	r := b.active[name]
	all := r.definition.get("Properties").entries()
	own := slices.DeleteFunc(slices.Clone(all), func(p pair) bool {
		return slices.Contains([]string{"Events", "DeploymentPreference", "EventInvokeConfig", "AccessLogSetting", "AccessLogSettings", "Domain"}, p.key)
	})
	if !strings.HasPrefix(r.Type, "AWS::Serverless::") || len(own) == len(all) {
		return false
	}
	properties := pair{"Properties", r.At.Line, &node{kind: Map, line: r.At.Line, pairs: own}}
	r.definition = &node{kind: Map, line: r.At.Line, pairs: slices.Concat([]pair{properties}, r.definition.pairs)} // the first of a key counts
	return true
}
