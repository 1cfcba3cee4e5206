package template

import (
	"maps"
	"slices"
	"strings"
)

// place is where an expression stands, which decides what it may use.
type place uint8

const (
	inResource place = 1 << iota // or in an output
	inMetadata
	inCondition
	inRule

	inStack  = inResource | inMetadata
	inTests  = inCondition | inRule
	anywhere = inStack | inTests
)

// signature is what a function takes. One with no most takes a single
// argument, and any other a list of least to most.
type signature struct {
	places      place
	least, most int
	usage       string
}

var signatures = map[string]signature{
	"Ref":                  {anywhere, 0, 0, "the name of a parameter or a resource"},
	"Fn::Base64":           {anywhere, 0, 0, "a string"},
	"Fn::Cidr":             {anywhere, 3, 3, "[block, count, host bits]"},
	"Fn::FindInMap":        {anywhere, 3, 4, "[mapping, first key, second key]"},
	"Fn::GetAtt":           {inStack, 0, 0, "Resource.Attribute or [Resource, Attribute]"},
	"Fn::GetAZs":           {inStack, 0, 0, `a region, or ""`},
	"Fn::GetStackOutput":   {inStack, 0, 0, "a StackName and an OutputName"},
	"Fn::If":               {anywhere, 3, 3, "[condition, value if true, value if false]"},
	"Fn::ImportValue":      {inStack, 0, 0, "the name of an export"},
	"Fn::Join":             {anywhere, 2, 2, "[delimiter, list]"},
	"Fn::Length":           {anywhere, 0, 0, "a list"},
	"Fn::Select":           {anywhere, 2, 2, "[index, list]"},
	"Fn::Split":            {anywhere, 2, 2, "[delimiter, string]"},
	"Fn::Sub":              {anywhere, 0, 0, "a string, or [string, map of variables]"},
	"Fn::ToJsonString":     {anywhere, 0, 0, "a map or a list"},
	"Fn::And":              {inTests, 2, 10, "a list of 2 to 10 conditions"},
	"Fn::Or":               {inTests, 2, 10, "a list of 2 to 10 conditions"},
	"Fn::Not":              {inTests, 1, 1, "[condition]"},
	"Fn::Equals":           {inTests, 2, 2, "[value, value]"},
	"Fn::Contains":         {inRule, 2, 2, "[list, string]"},
	"Fn::EachMemberEquals": {inRule, 2, 2, "[list, string]"},
	"Fn::EachMemberIn":     {inRule, 2, 2, "[list, list]"},
	"Fn::RefAll":           {inRule, 0, 0, "a parameter type"},
	"Fn::ValueOf":          {inRule, 2, 2, "[parameter, attribute]"},
	"Fn::ValueOfAll":       {inRule, 2, 2, "[parameter type, attribute]"},
}

// expression checks the form and the names of every function under n. Like
// CloudFormation, it checks both branches of Fn::If.
func (p parser) expression(n *node, where place) {
	if n == nil || p.full() {
		return
	}
	if _, rewritten := n.macro(); rewritten {
		return
	}
	if call, ok := n.call(); ok {
		p.call(call, where)
		return
	}
	if n.kind == None && where != inMetadata {
		p.null(n)
	}
	for _, item := range n.items {
		p.expression(item, where)
	}
	for _, entry := range n.pairs {
		if _, isFunction := signatures[entry.key]; isFunction && entry.key != "Ref" {
			p.fail(entry.line, "%s must be the only key of its map. Check the indentation.", entry.key)
		}
		p.expression(entry.value, where)
	}
}

func (p parser) null(n *node) {
	const message = `CloudFormation refuses a null or missing value. Write "" for empty text, or leave the key out.`
	if slices.Contains(p.transforms, serverless) || p.foreignMacro() != "" {
		p.warn(n.line, "unless a transform removes it, "+message)
	} else {
		p.fail(n.line, message)
	}
}

// test checks an expression that must be true or false.
func (p parser) test(n *node, where place) {
	_, isCall := n.call()
	switch {
	case len(n.pairs) == 1 && n.pairs[0].key == "Condition":
		p.conditionName(n.pairs[0].value)
	case isCall, n.text == "true", n.text == "false":
		p.expression(n, where)
	default:
		p.fail(n.line, "a condition must use Fn::Equals, Fn::And, Fn::Or or Fn::Not. Name another condition with !Condition.")
	}
}

func (p parser) conditionName(n *node) {
	switch {
	case n == nil:
	case n.kind != String:
		p.fail(n.line, "this must be the name of a condition. Declare the test under Conditions, and name it here.")
	case p.conditions[n.text] == nil:
		p.fail(n.line, "there is no condition %s. %s", abridge(n.text), advise(n.text, maps.Keys(p.conditions), "Declare it under Conditions."))
	}
}

func (p parser) call(call pair, where place) {
	sign, exists := signatures[call.key]
	count := len(call.value.items)
	_, rewritten := call.argumentMacro()
	switch {
	case exists && rewritten, !exists && p.foreignMacro() != "":
	case call.key == "Fn::Ref", call.key == "Fn::Condition":
		p.fail(call.line, "there is no function %s. Write %s, without Fn::.", call.key, strings.TrimPrefix(call.key, "Fn::"))
	case !exists:
		name := strings.TrimPrefix(call.key, "Fn::")
		p.fail(call.line, "there is no function %s. %s", abridge(name), advise(name, shortFunctionNames, "Quote a value that starts with !."))
	case sign.places&where == 0 && where&inStack != 0:
		p.fail(call.line, "%s can't be used in a resource or an output. Declare a condition, and choose with Fn::If.", call.key)
	case sign.places&where == 0:
		p.fail(call.line, "%s can't be used here: conditions, rules and loops are settled before any resource exists. Use a parameter.", call.key)
	case sign.most > 0 && (count < sign.least || count > sign.most):
		p.misused(call)
	default:
		p.arguments(call, where)
	}
}

func shortFunctionNames(yield func(string) bool) {
	for name := range signatures {
		if !yield(strings.TrimPrefix(name, "Fn::")) {
			return
		}
	}
}

func (p parser) misused(call pair) {
	p.fail(call.line, "%s takes %s.", call.key, signatures[call.key].usage)
}

func (p parser) arguments(call pair, where place) {
	argument := call.value
	switch call.key {
	case "Ref":
		p.ref(call, where)
	case "Fn::GetAtt":
		p.getAtt(call, where)
	case "Fn::Sub":
		p.sub(call, where)
	case "Fn::And", "Fn::Or", "Fn::Not":
		for _, item := range argument.items {
			p.test(item, where)
		}
	case "Fn::If":
		p.conditionName(argument.items[0])
		p.expression(argument.items[1], where)
		p.expression(argument.items[2], where)
	case "Fn::Length", "Fn::ToJsonString":
		if !slices.Contains(p.transforms, languageExtensions) {
			p.fail(call.line, "%s needs a transform. Add Transform: %s to the template.", call.key, languageExtensions)
		}
		p.expression(argument, where)
	default:
		p.expression(argument, where)
	}
}

func (p parser) ref(call pair, where place) {
	name := call.value.text
	switch {
	case call.value.kind == Map && slices.Contains(p.transforms, languageExtensions):
		p.expression(call.value, where)
	case name == "":
		p.misused(call)
	case p.resources[name] != nil && where&inTests != 0:
		p.fail(call.line, "Ref to the resource %s can't be used here: conditions, rules and loops are settled before any resource exists. Use a parameter.", name)
	case !p.declares(name):
		fallback := "Declare it under Parameters or Resources."
		if resource, _, dotted := strings.Cut(name, "."); dotted && p.resources[resource] != nil {
			fallback = "For an attribute, write !GetAtt " + abridge(name) + "."
		}
		p.fail(call.line, "Ref to %s, which is not a parameter or a resource. %s", abridge(name), advise(name, p.names, fallback))
	}
}

func (p parser) getAtt(call pair, where place) {
	resource, attribute, ok := getAttArguments(call.value)
	if !ok {
		p.misused(call)
		return
	}
	p.expression(resource, where)
	p.expression(attribute, where)
	if name := resource.text; resource.kind == String && !p.mayHave(name) {
		fallback := "Declare it under Resources."
		if p.parameters[name] != nil {
			fallback = "For a parameter, write !Ref " + name + "."
		}
		p.fail(call.line, "Fn::GetAtt of %s, which is not a resource. %s", abridge(name), advise(name, maps.Keys(p.resources), fallback))
	}
}

// getAttArguments reads "A.B.C", [A, B.C] and [A, B, C] alike.
func getAttArguments(n *node) (resource, attribute *node, ok bool) {
	if len(n.items) == 2 {
		return n.items[0], n.items[1], true
	}
	var parts []string
	for _, part := range n.oneOrMany() {
		parts = append(parts, part.text)
	}
	first, rest, _ := strings.Cut(strings.Join(parts, "."), ".")
	return &node{kind: String, line: n.line, text: first}, &node{kind: String, line: n.line, text: rest}, first != "" && rest != ""
}

// declares tells whether Ref may name this.
func (t *Template) declares(name string) bool {
	return t.parameters[name] != nil || slices.Contains(pseudoParameters, name) || t.mayHave(name)
}

// names yields everything that Ref may name.
func (t *Template) names(yield func(string) bool) {
	for _, name := range slices.Concat(t.ParameterNames(), slices.Collect(maps.Keys(t.resources)), pseudoParameters) {
		if !yield(name) {
			return
		}
	}
}
