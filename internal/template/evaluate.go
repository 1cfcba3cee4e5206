package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Resolver answers for the stack's resources. It is asked only about those
// that the resource being evaluated depends on, or for an output about any.
type Resolver interface {
	Ref(resource string) (Value, error)
	GetAtt(resource, attribute string) (Value, error)
}

const (
	// budget bounds one evaluation, in rough bytes, because nested functions
	// can double a value at each level.
	budget    = 32 << 20
	valueCost = 48
)

// evaluator evaluates nodes that the parser has checked. It keeps its first
// error and evaluates nothing after it, so that functions need no error paths.
type evaluator struct {
	*scope
	resolver Resolver
	spent    int
	err      *Mistake
}

func (e *evaluator) fail(line int, format string, args ...any) Value {
	if e.err == nil {
		e.err = &Mistake{Position{e.Name, line}, fmt.Sprintf(format, args...)}
	}
	return Value{}
}

func (e *evaluator) spend(line, cost int) bool {
	if e.spent += cost; e.spent > budget {
		e.fail(line, "functions here expand to more than %d MB. Look for Fn::Sub or Fn::Join that repeat a value at every level.", budget>>20)
	}
	return e.err == nil
}

func (e *evaluator) evaluate(n *node) Value {
	if n == nil || !e.spend(n.line, valueCost+len(n.text)) {
		return Value{}
	}
	if macro, rewritten := n.macro(); rewritten {
		return e.fromMacro(macro.line, macro.key)
	}
	if call, ok := n.call(); ok {
		if macro, rewritten := call.argumentMacro(); rewritten {
			return e.fromMacro(macro.line, macro.key)
		}
		result := e.call(call)
		e.spend(n.line, len(result.Text)+valueCost*(len(result.Items)+len(result.unknown)))
		return result
	}
	v := Value{Kind: n.kind, Text: n.text, bare: n.bare}
	v.Items, v.Fields = slices.Grow(v.Items, len(n.items)), slices.Grow(v.Fields, len(n.pairs))
	for _, item := range n.items {
		if value := e.evaluate(item); value.Kind != None {
			v.Items = append(v.Items, value)
		}
	}
	for _, entry := range n.pairs {
		if value := e.evaluate(entry.value); value.Kind != None {
			v.Fields = append(v.Fields, Field{entry.key, value})
		}
	}
	return v
}

func (e *evaluator) call(call pair) Value {
	argument, items := call.value, call.value.items
	switch call.key {
	case "Ref":
		return e.computedRef(argument)
	case "Fn::GetAtt":
		return e.computedGetAtt(argument)
	case "Fn::Sub":
		return e.sub(argument)
	case "Fn::If":
		return e.choose(items[0], items[1], items[2])
	case "Fn::Join":
		return e.join(items[0], items[1])
	case "Fn::Split":
		return e.split(items[0], items[1])
	case "Fn::Select":
		return e.selectItem(items[0], items[1])
	case "Fn::FindInMap":
		return e.findInMap(items)
	case "Fn::Base64":
		return e.base64(argument)
	case "Fn::Cidr":
		return e.cidr(items[0], items[1], items[2])
	case "Fn::GetAZs":
		return e.zones(argument)
	case "Fn::Length":
		return e.length(argument)
	case "Fn::ToJsonString":
		return e.toJSON(argument)
	case "Fn::ImportValue":
		return e.imported(call.line, e.text(argument, "the name of an export"))
	case "Fn::GetStackOutput":
		names := []Value{e.text(argument.getOrNull("StackName"), "StackName"), e.text(argument.getOrNull("OutputName"), "OutputName")}
		return e.imported(call.line, e.concatenate(call.line, names, Text(".")))
	default:
		return e.logic(call)
	}
}

// text evaluates something that must be a string.
func (e *evaluator) text(n *node, what string) Value {
	v := e.evaluate(n)
	if v.Kind != String {
		return e.wrongKind(n.line, what, v, String)
	}
	return v
}

// list evaluates something that must be a list. An unknown may be one.
func (e *evaluator) list(n *node, what string) Value {
	switch v := e.evaluate(n); {
	case v.Kind == List:
		return v
	case v.assumed:
		return commaList(v.Text)
	case v.shapeless:
		return Value{Kind: List, Items: []Value{v}, shapeless: true}.From(v)
	default:
		return e.wrongKind(n.line, what, v, List)
	}
}

func (e *evaluator) wrongKind(line int, what string, got Value, want Kind) Value {
	fix := ""
	switch {
	case got.Kind == List && want == String:
		fix = " Pick one item with Fn::Select, or join them with Fn::Join."
	case got.Kind == String && want == List:
		fix = " Make one with Fn::Split."
	}
	return e.fail(line, "%s must be %v, not %v.%s", what, want, got.Kind, fix)
}

func commaList(text string) Value {
	items := strings.Split(text, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return Strings(items)
}

func (e *evaluator) computedRef(argument *node) Value {
	name := e.text(argument, "the name in Ref")
	if !name.known() {
		return standIn("Ref", name.unknown[0])
	}
	return e.ref(argument.line, name.Text)
}

func (e *evaluator) ref(line int, name string) Value {
	if value, isParameter := e.values[name]; isParameter {
		return value
	}
	if value, isPseudo := e.inputs.pseudoParameter(name); isPseudo {
		return value
	}
	if value, answered := e.withoutResolver(line, name, name); answered {
		return value
	}
	value, err := e.resolver.Ref(name)
	return e.resolved(line, name, value, err)
}

func (e *evaluator) computedGetAtt(argument *node) Value {
	first, second, _ := getAttArguments(argument)
	resource, attribute := e.text(first, "the resource in Fn::GetAtt"), e.text(second, "the attribute in Fn::GetAtt")
	if both := (Value{}).From(resource, attribute); !both.known() {
		return standIn("attribute", both.unknown[0])
	}
	return e.getAtt(argument.line, resource.Text, attribute.Text)
}

func (e *evaluator) getAtt(line int, resource, attribute string) Value {
	name := resource + "." + attribute
	if value, answered := e.withoutResolver(line, resource, name); answered {
		return value
	}
	value, err := e.resolver.GetAtt(resource, attribute)
	return e.resolved(line, name, value, err)
}

// withoutResolver answers a reference to anything but a resource in the stack.
func (e *evaluator) withoutResolver(line int, resource, name string) (_ Value, answered bool) {
	definition := e.resources[resource]
	switch {
	case e.err != nil:
		return Value{}, true
	case definition == nil && e.moduleThatAdds(resource) != "":
		return e.unknown(line, Uncreated, e.inputs.Path+name, name+", which the module "+e.moduleThatAdds(resource)+" would add"), true
	case definition == nil && e.macroThatAdds(resource) != "":
		return e.unknown(line, Macro, e.inputs.Path+name, name+", which the transform "+e.macroThatAdds(resource)+" would add"), true
	case definition == nil:
		return e.fail(line, "%s is not a parameter or a resource. %s", abridge(resource), advise(resource, maps.Keys(e.resources), "Declare it.")), true
	case e.resolver == nil:
		return e.fail(line, "the resource %s can't be used here, before any resource exists. Use a parameter.", resource), true
	case e.active[resource] == nil:
		return e.fail(line, "%s", e.inactive(resource, "choose with Fn::If.")), true
	default:
		return Value{}, false
	}
}

// resolved takes a Resolver's answer, unless the user assumes another for one that is made up.
func (e *evaluator) resolved(line int, name string, v Value, err error) Value {
	resource, _, _ := strings.Cut(name, ".")
	if e.active[resource].attributes != nil {
		v.origins |= Result
	} else if text, ok := e.inputs.Assumption(e.inputs.Path + name); ok {
		return Value{Kind: String, Text: text, assumed: true}
	}
	if err != nil {
		return e.fail(line, "%v", err)
	}
	if len(v.unknown) == 1 && v.unknown[0].MadeUp() {
		v.unknown = slices.Clone(v.unknown)
		v.unknown[0].At = Position{e.Name, line}
	}
	return v
}

// unknown returns what the user assumes under this name, or else a stand-in.
func (e *evaluator) unknown(line int, source Source, name, reason string) Value {
	if text, ok := e.inputs.Assumption(name); ok {
		return Value{Kind: String, Text: text, assumed: true}
	}
	return standIn(name, Unknown{source, name, reason, Position{e.Name, line}})
}

func (e *evaluator) fromMacro(line int, name string) Value {
	return standIn("macro", Unknown{Source: Macro, Reason: "what the macro " + name + " would make", At: Position{e.Name, line}})
}

func (e *evaluator) imported(line int, name Value) Value {
	if !name.known() || name.noEcho() {
		return standIn("import", Unknown{Source: Import, Reason: "an import whose name is unknown or NoEcho", At: Position{e.Name, line}})
	}
	if e.inputs.Export != nil {
		if value, exported := e.inputs.Export(name.Text); exported {
			return value
		}
	}
	return e.unknown(line, Import, name.Text, "the import "+name.Text+" (Fn::ImportValue)")
}
