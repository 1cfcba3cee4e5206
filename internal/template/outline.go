package template

import (
	"maps"
	"slices"
	"strings"
)

// Outline is a template that is bound without guessing. What is not known is a term (see Term), so that the
// outlines of two templates can be compared. A resource whose condition can't be decided is among its Resources.
// It is for one goroutine.
type Outline struct {
	*Stack
	moment    string
	undecided map[string]Value // the terms of such conditions
}

// Outline binds the template. A pseudo parameter that is not assumed is a term, and so is the partition unless the
// inputs have one. The moment tells apart the terms of what AWS looks up anew for each deployment.
// Its error is Mistakes, which don't quote a parameter that breaks its constraints.
func (t *Template) Outline(inputs Inputs, moment string) (*Outline, error) {
	stack := &Stack{scope: &scope{
		Template: t, inputs: t.withHiddenParameters(inputs),
		values: map[string]Value{}, truths: map[string]Value{}, active: map[string]*Resource{},
	}}
	o := &Outline{Stack: stack, moment: moment, undecided: map[string]Value{}}
	b := binder{evaluator: evaluator{scope: stack.scope}, stack: stack, found: findings{file: t.Name}}
	addTerms := func() {
		o.addParameterTerms(inputs.Passed)
		o.addPseudoTerms()
	}
	b.found.run(b.bindParameters, addTerms, b.expandLoops, b.evaluateConditions, b.applyRules,
		b.activateUndecided, b.preview, b.refuseCycles)
	if b.found.failed() {
		return nil, b.found.err()
	}
	return o, nil
}

// withHiddenParameters passes every value as NoEcho, so that one which breaks its constraints is not quoted.
func (t *Template) withHiddenParameters(inputs Inputs) Inputs {
	fields := slices.Clone(inputs.Passed.Fields)
	for name, text := range inputs.Parameters {
		fields = append(fields, Field{name, Text(text)})
	}
	for _, entry := range t.section("Parameters") { // the first of a name counts
		if fallback := entry.value.get("Default"); fallback != nil && !typeOf(entry.value).stored {
			fields = append(fields, Field{entry.key, Text(fallback.text)})
		}
	}
	for i := range fields {
		fields[i].Value.origins |= NoEcho
	}
	inputs.Parameters, inputs.Passed = nil, Value{Kind: Map, Fields: fields}
	return inputs
}

// addParameterTerms also takes back what withHiddenParameters did.
func (o *Outline) addParameterTerms(passed Value) {
	for _, entry := range o.section("Parameters") {
		value := o.values[entry.key]
		switch {
		case value.known():
		case !value.HasTerm(): // it is in Parameter Store
			value = Term(AnyValue, "the parameter "+o.inputs.Path+entry.key, o.moment)
		case value.Kind == List:
			value = termOf(AnyValue, "split", value)
		case value.IsOptional():
			value = termOf(AnyValue, "default", value, Text(entry.value.getOrNull("Default").text))
		}
		value.origins = passed.Get(entry.key).origins
		if strings.EqualFold(entry.value.getOrNull("NoEcho").text, "true") {
			value.origins |= NoEcho
		}
		o.values[entry.key] = value
	}
}

func (o *Outline) addPseudoTerms() {
	for _, name := range pseudoParameters {
		_, isAssumed := o.inputs.Assumption(name)
		ofPartition := name == "AWS::Partition" || name == "AWS::URLSuffix"
		switch {
		case isAssumed, name == "AWS::NoValue", ofPartition && o.inputs.Partition != "":
		case strings.HasPrefix(name, "AWS::Stack"):
			o.values[name] = Term(AnyValue, name, o.inputs.Path)
		default:
			o.values[name] = Term(AnyValue, name, "")
		}
	}
}

// activateUndecided is activate, with each undecided condition taken to hold.
func (b *binder) activateUndecided() {
	truths := maps.Clone(b.truths)
	for name, value := range truths {
		if !value.known() {
			b.truths[name] = truth(true)
		}
	}
	b.activate()
	b.truths = truths
}

// Macro returns a transform that could do anything to the template, or "".
func (o *Outline) Macro() string { return o.foreignMacro() }

// Definition is a resource of an outline. Each of its values may hold terms.
type Definition struct {
	// Condition is a term if it is undecided whether the resource exists, and otherwise of kind None.
	Condition Value
	// Properties is a Map, or a term. Its dynamic references are as they were written.
	Properties Value
	// Globals is what SAM adds to the properties of its own types.
	Globals                             Value
	DeletionPolicy, UpdateReplacePolicy Value
}

// Define evaluates one of the outline's resources. The resolver answers with terms. Its error is a Mistake.
func (o *Outline) Define(r *Resource, resolver Resolver) (Definition, error) {
	e := termEvaluator{&evaluator{scope: o.scope, resolver: resolver}, o}
	d := Definition{
		Properties:          e.value(r.definition.get("Properties")),
		DeletionPolicy:      e.value(r.definition.get("DeletionPolicy")),
		UpdateReplacePolicy: e.value(r.definition.get("UpdateReplacePolicy")),
	}
	if d.Properties.Kind == None {
		d.Properties.Kind = Map
	}
	if name := r.definition.get("Condition"); name != nil && !e.condition(name).known() {
		d.Condition = e.conditionTerm(name)
	}
	if kind, isSAM := strings.CutPrefix(r.Type, "AWS::Serverless::"); isSAM {
		d.Globals = e.attempt(o.root.get("Globals").get(kind))
	}
	_, err := e.result(Value{})
	return d, err
}

// OutputValue evaluates one of the outline's outputs. Its error is a Mistake.
func (o *Outline) OutputValue(output *Output, resolver Resolver) (Value, error) {
	e := termEvaluator{&evaluator{scope: o.scope, resolver: resolver}, o}
	return e.result(e.value(output.definition.get("Value")))
}
