package template

import (
	"fmt"
	"slices"
)

// Inputs is what a template is bound to.
type Inputs struct {
	// Parameters may hold some that the template does not declare.
	Parameters map[string]string
	// Path and Passed are for a nested stack: what comes before its resources' names, such
	// as "Inner/", and the map of Parameters that its parent gives it.
	Path   string
	Passed Value
	// Assumed gives values to unknowns, by Unknown.Name, and to pseudo parameters.
	Assumed map[string]string
	// HowToGive, if set, spells for a message how the user gives a value to a parameter, or to a name of Assumed.
	HowToGive func(name string, isParameter bool) string
	// OnAsk, if set, hears each name that Assumption looks up.
	OnAsk func(name string)

	StackName, StackID           string
	AccountID, Region, Partition string
	// Zones are the region's. Without them Fn::GetAZs is unknown.
	Zones []string
	// SSM, if set, reads a plain parameter of Parameter Store.
	SSM func(name string) (value string, exists bool)
	// Export, if set, finds what Fn::ImportValue names.
	Export func(name string) (value Value, exists bool)
	// Attributes, if set, gives the attributes of a type that the caller
	// really creates, and nil for any other.
	Attributes func(resourceType string) map[string]Kind
}

// Assumption returns the value that is assumed for a name.
func (in *Inputs) Assumption(name string) (text string, assumed bool) {
	if in.OnAsk != nil {
		in.OnAsk(name)
	}
	text, assumed = in.Assumed[name]
	return text, assumed
}

// AssumedText is Assumption, with "" for none.
func (in *Inputs) AssumedText(name string) string {
	text, _ := in.Assumption(name)
	return text
}

func (in *Inputs) holds(name string) bool {
	if in.SSM == nil {
		return false
	}
	_, exists := in.SSM(name)
	return exists
}

// Stack is a template with its parameters bound and its conditions settled.
// It does not change, so goroutines may share it.
type Stack struct {
	// Resources and Outputs are those whose conditions hold, in file order.
	Resources []*Resource
	Outputs   []*Output
	// Warnings are the template's own, and those of binding.
	Warnings []Mistake

	*scope
}

// scope is everything that an expression can name.
type scope struct {
	*Template
	inputs Inputs
	values map[string]Value // of parameters
	truths map[string]Value // of conditions
	active map[string]*Resource
}

// Resource returns the active resource of this name, or nil.
func (s *Stack) Resource(name string) *Resource { return s.active[name] }

// Identity returns the name and the id that the stack was bound to.
func (s *Stack) Identity() (name, id string) { return s.inputs.StackName, s.inputs.StackID }

func (s *scope) inactive(resource, otherFix string) string {
	return fmt.Sprintf("%s is not created, because its condition %s is false. Put what uses it under the same condition, or %s",
		resource, s.resources[resource].get("Condition").text, otherFix)
}

// ConditionalWait spells the entry of Metadata that waits for a resource only when its condition holds. DependsOn takes no Fn::If.
func (t *Template) ConditionalWait(resource string) string {
	return fmt.Sprintf(`After%[1]s: !If [%[2]s, !Ref %[1]s, ""]`, resource, t.resources[resource].get("Condition").text)
}

// Resource is a resource that the stack creates.
type Resource struct {
	Name, Type string
	At         Position
	// DependsOn holds the active resources that this one names, in DependsOn or
	// in a function, once each. There is no cycle.
	DependsOn []string
	// DeletionPolicy and UpdateReplacePolicy are "Delete" unless the template says otherwise.
	DeletionPolicy, UpdateReplacePolicy string
	// Unknowns is what the properties need that only AWS could evaluate.
	Unknowns []Unknown

	scope      *scope
	definition *node
	attributes map[string]Kind
}

// Properties evaluates the resource's properties to a Map. Its error is a Mistake.
func (r *Resource) Properties(resolver Resolver) (Value, error) {
	e := evaluator{scope: r.scope, resolver: resolver}
	return e.result(e.properties(r.definition))
}

// Template returns the template that declares the resource.
func (r *Resource) Template() *Template { return r.scope.Template }

// Where returns the line of a key of the definition, such as "Properties", "Role", or of as much of it as is there.
func (r *Resource) Where(keys ...string) Position {
	at, n := r.At, r.definition
	for _, key := range keys {
		if i := slices.IndexFunc(n.entries(), func(p pair) bool { return p.key == key }); i >= 0 {
			at.Line, n = n.pairs[i].line, n.pairs[i].value
		}
	}
	return at
}

// Spells reports whether a property has the text written out: alone, as all of an Fn::Sub, or as a branch of an Fn::If.
func (r *Resource) Spells(property, text string) bool {
	return r.definition.getOrNull("Properties").getOrNull(property).spells(text)
}

func (n *node) spells(text string) bool {
	switch call, _ := n.call(); {
	case call.key == "Fn::Sub":
		return slices.ContainsFunc(call.value.oneOrMany(), func(part *node) bool { return part.is(String) && part.text == text })
	case call.key == "Fn::If" && len(call.value.items) == 3:
		return call.value.items[1].spells(text) || call.value.items[2].spells(text)
	}
	return n.is(String) && n.text == text
}

// Condition returns the name of the resource's condition, or "".
func (r *Resource) Condition() string { return r.definition.getOrNull("Condition").text }

// WrittenDependsOn returns the names under DependsOn.
func (r *Resource) WrittenDependsOn() (names []string) {
	for _, name := range r.definition.get("DependsOn").oneOrMany() {
		names = append(names, name.text)
	}
	return names
}

// Output is an output that the stack has.
type Output struct {
	Name string
	At   Position

	scope      *scope
	definition *node
}

// Value evaluates the output to a String. Its error is a Mistake.
func (o *Output) Value(resolver Resolver) (Value, error) {
	e := evaluator{scope: o.scope, resolver: resolver}
	return e.result(e.output(o))
}

func (e *evaluator) result(v Value) (Value, error) {
	if e.err != nil {
		return Value{}, *e.err
	}
	return v, nil
}

func (e *evaluator) properties(resource *node) Value {
	n := resource.getOrNull("Properties")
	v := e.evaluate(n)
	if v.Kind != Map && v.Kind != None && !v.shapeless {
		return e.wrongKind(n.line, "Properties", v, Map)
	}
	if v.mentions(dynamicStart) {
		e.resolveProperties(n, v.Fields)
	}
	return Value{Kind: Map, Fields: v.Fields}.From(v)
}

func (e *evaluator) output(o *Output) Value {
	return e.text(o.definition.get("Value"), "the Value of the output "+o.Name)
}
