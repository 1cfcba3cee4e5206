package template

import (
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlReader lets aliases share their anchor's nodes, but charges for each use,
// and stops when the expansion would be larger than any template could be.
type yamlReader struct {
	room    int
	anchors map[*yaml.Node]anchor
	aliased bool
	flow    bool
	found   *findings
}

type anchor struct {
	node *node
	cost int
}

func readYAML(text string, found *findings) *node {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	reader := yamlReader{room: maxSize, anchors: map[*yaml.Node]anchor{}, found: found}
	root := &node{}
	for !found.failed() {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root
		case err != nil:
			explainYAML(text, err, found)
		case len(document.Content) == 0 || document.Content[0].Tag == "!!null":
		case root.kind != None:
			found.fail(document.Line, "a second YAML document starts here, and a template is only one. Remove the ---.")
		default:
			root = reader.convert(document.Content[0], 0)
		}
	}
	return nil
}

func (r *yamlReader) convert(y *yaml.Node, depth int) *node {
	before, flow := r.room, r.flow
	r.flow = flow || y.Style&yaml.FlowStyle != 0
	n := r.build(y, depth)
	r.flow = flow
	if y.Anchor != "" {
		r.anchors[y] = anchor{n, before - r.room}
	}
	return n
}

func (r *yamlReader) build(y *yaml.Node, depth int) *node {
	n := &node{line: y.Line, start: y.Column, flow: r.flow}
	switch {
	case !r.spend(y.Line, cost(y), depth):
		return n
	case y.Kind == yaml.AliasNode:
		return r.alias(y, depth)
	case y.Kind == yaml.MappingNode:
		n.kind, n.pairs = Map, r.pairs(y, depth)
	case y.Kind == yaml.SequenceNode:
		n.kind = List
		for _, item := range y.Content {
			n.items = append(n.items, r.convert(item, depth+1))
		}
	default:
		r.scalar(y, n)
	}
	return lengthen(y.Tag, n)
}

func (r *yamlReader) alias(y *yaml.Node, depth int) *node {
	if !r.aliased {
		r.found.warn(y.Line, "CloudFormation refuses YAML aliases such as *%s. `aws cloudformation package` and `sam build` expand them.", y.Value)
	}
	r.aliased = true
	target, finished := r.anchors[y.Alias]
	if !finished {
		return r.convert(y.Alias, depth+1)
	}
	r.spend(y.Line, target.cost, depth)
	return target.node
}

// cost is no more than a node takes in a file, so that only aliases can use up the room.
func cost(y *yaml.Node) int { return len(y.Value) + min(len(y.Content), 1) + len(y.Content)/2 }

func (r *yamlReader) spend(line, cost, depth int) bool {
	if r.room < 0 {
		return false
	}
	r.room -= cost
	switch {
	case depth > maxDepth:
		r.found.fail(line, "the template is nested more than %d levels deep. Look for brackets that are never closed, or an alias inside its own anchor.", maxDepth)
		r.room = -1
	case r.room < 0:
		r.found.fail(line, "with its aliases expanded, "+tooLarge)
	}
	return r.room >= 0
}

func (r *yamlReader) pairs(y *yaml.Node, depth int) []pair {
	var own, merged []pair
	for i := 0; i+1 < len(y.Content) && r.spend(y.Content[i].Line, cost(y.Content[i]), depth); i += 2 {
		key, value := y.Content[i], r.convert(y.Content[i+1], depth+1)
		switch {
		case key.Tag == "!!merge":
			merged = append(merged, r.mergeable(key.Line, value)...)
		case key.Kind == yaml.ScalarNode:
			own = append(own, pair{key.Value, key.Line, value})
		default:
			r.found.fail(key.Line, "a key must be text. Quote a value that starts with {{.")
		}
	}
	refuseDuplicates(own, r.found)
	return merge(own, merged)
}

func (r *yamlReader) mergeable(line int, value *node) (pairs []pair) {
	for _, source := range value.oneOrMany() {
		if source.kind != Map && r.room >= 0 {
			r.found.fail(line, "<< merges maps, and this is not one.")
		}
		pairs = append(pairs, source.pairs...)
	}
	return pairs
}

// merge follows YAML: a map's own keys win, and then the earliest merged.
func merge(own, merged []pair) []pair {
	if len(merged) == 0 {
		return own
	}
	has := map[string]bool{}
	var all []pair
	for _, p := range append(own, merged...) {
		if !has[p.key] {
			has[p.key] = true
			all = append(all, p)
		}
	}
	return all
}

// CloudFormation reads YAML 1.1, which has more spellings of booleans and
// numbers than the parser's 1.2.
var (
	booleans = map[string]string{
		"true": "true", "True": "true", "TRUE": "true", "false": "false", "False": "false", "FALSE": "false",
		"yes": "true", "Yes": "true", "YES": "true", "no": "false", "No": "false", "NO": "false",
		"on": "true", "On": "true", "ON": "true", "off": "false", "Off": "false", "OFF": "false",
	}
	plainNumber  = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.(0|[0-9]*[1-9]))?$`)
	unsureNumber = regexp.MustCompile(`^[-+]?([0-9][0-9_]*(\.[0-9_]*)?([eE][-+]?[0-9]+)?|\.[0-9]+|0x[0-9a-fA-F_]+|0b[01_]+|[1-9][0-9_]*(:[0-5]?[0-9])+)$`)
)

func (r *yamlReader) scalar(y *yaml.Node, n *node) {
	n.kind, n.text, n.block = String, y.Value, y.Style&yaml.LiteralStyle != 0
	boolean, isBoolean := booleans[y.Value]
	switch {
	case y.Tag == "!!null":
		n.kind, n.text = None, ""
	case y.Tag == "!!binary":
		r.found.fail(y.Line, "CloudFormation refuses the tag !!binary. Write the text itself.")
	case y.Style != 0 && y.Tag != "!!bool" && y.Tag != "!!int" && y.Tag != "!!float":
	case isBoolean:
		n.text, n.bare = boolean, true
		if !strings.EqualFold(boolean, y.Value) {
			r.found.warn(y.Line, "CloudFormation reads an unquoted %s as %s, and so does this program. Quote it to keep the word.", y.Value, boolean)
		}
	case plainNumber.MatchString(y.Value):
		n.bare = true
	case unsureNumber.MatchString(y.Value):
		r.found.warn(y.Line, "this program keeps %s as written, but CloudFormation may read it as a number and spell it another way. Quote it.", abridge(y.Value))
	}
}

// lengthen turns a short form such as !Sub into its long form.
func lengthen(tag string, n *node) *node {
	name, short := strings.CutPrefix(tag, "!")
	if !short || name == "" || name[0] == '!' {
		return n
	}
	if name != "Ref" && name != "Condition" && !strings.HasPrefix(name, "Rain::") {
		name = "Fn::" + name
	}
	return &node{kind: Map, line: n.line, pairs: []pair{{name, n.line, n}}}
}
