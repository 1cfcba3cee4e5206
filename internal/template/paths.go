package template

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// OwnType matches the provider's type under any organisation's name.
	OwnType = regexp.MustCompile(`^[[:alnum:]]+::[[:alnum:]]+::CommandRunner$`)
	// NestedProperty names the property that holds a nested stack's template, by type.
	NestedProperty = map[string]string{"AWS::CloudFormation::Stack": "TemplateURL", "AWS::Serverless::Application": "Location"}
)

// A Path is a place where a template names something on this computer: a Source, or a nested stack's template.
type Path struct {
	At                 Position
	Resource, Property string
	Spelling           Spelling
	// Text is the path. Of one that is not Literal, it may be only the start.
	Text string

	node *node
	// passed is the Parameters of a nested stack.
	passed *node
}

// Spelling is how a template arrives at a path.
type Spelling uint8

// Only a Literal can be replaced.
const (
	Literal     Spelling = iota // written out, perhaps in a branch of Fn::If
	Computed                    // put together by functions
	FromDefault                 // the Default of a parameter, which a deployment may override
	Passed                      // a parameter of a nested stack
	Included                    // in a file that AWS::Include adds
)

// Paths lists them in file order, whatever the parameters and the conditions.
func (f *File) Paths() []Path {
	included := map[*node]bool{}
	paths := f.pathsIn(f.withIncludes(f.root, included).get("Resources"), map[string]*node{})
	for i, path := range paths {
		if included[path.node] {
			paths[i].Spelling = Included
		}
	}
	return paths
}

// NestIn says that the template is the nested stack at a path of another, which gives it its parameters.
func (f *File) NestIn(outer *File, at Path) { f.outer, f.passed = outer, at.passed }

// pathsIn looks at a map of resources. Variables holds the collections of the loops around it.
func (f *File) pathsIn(resources *node, variables map[string]*node) (paths []Path) {
	for _, r := range resources.entries() {
		if loop := r.value.items; strings.HasPrefix(r.key, forEach) && len(loop) == 3 {
			variables[loop[0].text] = loop[1]
			paths = append(paths, f.pathsIn(loop[2], variables)...)
			delete(variables, loop[0].text)
			continue
		}
		kind := r.value.getOrNull("Type").text
		property := NestedProperty[kind]
		if OwnType.MatchString(kind) {
			property = "Source"
		}
		for _, n := range valuesOf(r.value, property) {
			path := Path{At: Position{f.Name, n.line}, Resource: r.key, Property: property, node: literal(n)}
			if path.passed = r.value.get("Properties").get("Parameters"); path.node != nil {
				path.Text = path.node.text
			} else {
				path.Text, path.Spelling = f.localStart(n, variables)
			}
			if isLocal(path.Text) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// isLocal leaves a dynamic reference to CloudFormation.
func isLocal(text string) bool {
	return text != "" && !strings.Contains(text, "://") && !strings.HasPrefix(text, dynamicStart)
}

// valuesOf returns what a resource's property is set to, in each branch of any Fn::If.
func valuesOf(resource *node, property string) (values []*node) {
	for _, properties := range branches(resource.get("Properties")) {
		values = append(values, branches(properties.get(property))...)
	}
	return values
}

func branches(n *node) []*node {
	if choice := n.get("Fn::If"); choice.is(List) && len(choice.items) == 3 {
		return append(branches(choice.items[1]), branches(choice.items[2])...)
	}
	if n == nil {
		return nil
	}
	return []*node{n}
}

// literal returns the text that n is, perhaps inside an Fn::Sub with nothing to substitute, or nil.
func literal(n *node) *node {
	if text := n.get("Fn::Sub"); text.is(String) && !strings.Contains(text.text, "${") {
		return text
	}
	if n.is(String) {
		return n
	}
	return nil
}

// IsLiteral reports whether a property's value is one that Paths would find written out.
func (r *Resource) IsLiteral(property, value string) bool {
	return slices.ContainsFunc(valuesOf(r.definition, property), func(n *node) bool { return literal(n) != nil && literal(n).text == value })
}

// localStart returns the start of a local path that a function may give, or "" if the template shows none.
func (f *File) localStart(n *node, variables map[string]*node) (start string, spelling Spelling) {
	var candidates []*node
	switch call, isCall := n.call(); {
	case n.kind == String:
		if isLocal(n.text) && !strings.HasPrefix(n.text, "s3:") && !strings.HasPrefix(n.text, "https:") {
			return n.text, Computed
		}
	case !isCall:
	case call.key == "Ref":
		return f.localVariable(call.value.text, variables)
	case call.key == "Fn::If" && len(call.value.items) == 3:
		candidates = call.value.items[1:]
	case call.key == "Fn::Sub" && len(call.value.oneOrMany()) > 0:
		arguments := call.value.oneOrMany()
		before, after, _ := strings.Cut(arguments[0].text, "${")
		name, _, _ := strings.Cut(after, "}")
		own := arguments[len(arguments)-1].get(name)
		if candidates = []*node{{kind: String, text: before}}; before == "" && own == nil {
			return f.localVariable(name, variables)
		} else if before == "" {
			candidates = []*node{own}
		}
	case call.key == "Fn::Join" && len(call.value.items) == 2 && len(call.value.items[1].items) > 0:
		candidates = call.value.items[1].items[:1]
		if first := candidates[0]; first.kind == String {
			candidates = []*node{{kind: String, text: first.text + call.value.items[0].text}}
		}
	case call.key == "Fn::FindInMap" && len(call.value.items) >= 3:
		for _, row := range f.root.get("Mappings").get(call.value.items[0].text).entries() {
			if top := call.value.items[1]; top.kind != String || top.text == row.key {
				candidates = append(candidates, row.value.getOrNull(call.value.items[2].text))
			}
		}
	}
	for _, candidate := range candidates {
		if start, spelling = f.localStart(candidate, variables); start != "" {
			return start, spelling
		}
	}
	return "", Computed
}

// localVariable is localStart for a loop's variable or a parameter.
func (f *File) localVariable(name string, variables map[string]*node) (start string, spelling Spelling) {
	if collection := variables[name]; collection != nil {
		if i := slices.IndexFunc(collection.items, func(item *node) bool { return isLocal(item.text) }); i >= 0 {
			return collection.items[i].text, Computed
		}
	}
	parameter := f.root.get("Parameters").get(name)
	if parameter == nil || parameter.getOrNull("Type").text != "String" {
		return "", Computed
	}
	if passed := f.passed.get(name); passed != nil {
		if start, spelling = f.outer.localStart(passed, nil); spelling != FromDefault {
			spelling = Passed
		}
		return start, spelling
	}
	switch text := parameter.getOrNull("Default").text; {
	case !isLocal(text):
		return "", Computed
	case f.outer != nil: // no deployment can override it
		return text, Passed
	default:
		return text, FromDefault
	}
}
