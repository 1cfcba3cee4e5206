package template

import (
	"slices"
	"strings"
)

const forEach = "Fn::ForEach::"

// loopSections are where Fn::ForEach may stand. Conditions come first, because a later collection may use one.
var loopSections = []string{"Conditions", "Resources", "Outputs"}

func isLoop(key string) bool { return strings.HasPrefix(key, forEach) }

func (p parser) findLoops() {
	for _, section := range p.root.pairs {
		switch loop, found := section.value.find(isLoop); {
		case !found, section.key == "Metadata":
		case !slices.Contains(p.transforms, languageExtensions):
			p.fail(loop.line, "Fn::ForEach needs a transform. Add Transform: %s to the template.", languageExtensions)
		case !slices.Contains(loopSections, section.key):
			p.fail(loop.line, "Fn::ForEach can't be used in %s, only in %s.", section.key, strings.Join(loopSections, ", "))
		default:
			p.hasLoops = true
		}
	}
}

// expandLoops replaces the template with one whose loops are written out, and makes the checks that Parse had to leave.
func (b *binder) expandLoops() {
	if !b.hasLoops {
		return
	}
	expanded, root := *b.Template, *b.root
	root.pairs = slices.Clone(root.pairs)
	expanded.root, b.Template = &root, &expanded
	p := parser{&expanded, &b.found}
	for _, name := range loopSections {
		if i := slices.IndexFunc(root.pairs, func(section pair) bool { return section.key == name }); i >= 0 {
			root.pairs[i].value = b.expand(root.pairs[i].value, strings.NewReplacer(), nil)
		}
		if b.collect(); name == "Conditions" && !p.failed() {
			p.conditions = p.index(name, unlimited)
			for _, c := range p.section(name) {
				p.condition(c)
			}
		}
		if p.failed() {
			return
		}
	}
	p.run(p.sections, p.definitions)
}

// An identifier is a loop's variable, with its value in the present turn.
type identifier struct{ name, value string }

func replacerOf(identifiers []identifier) *strings.Replacer {
	var pairs []string
	for _, id := range identifiers {
		alphanumeric := strings.Join(strings.FieldsFunc(id.value, func(r rune) bool { return !isAlphanumeric(r) }), "")
		pairs = append(pairs, "${"+id.name+"}", id.value, "&{"+id.name+"}", alphanumeric)
	}
	return strings.NewReplacer(pairs...)
}

// expand returns a copy of n with its loops written out, and the identifiers, innermost first, filled in.
func (b *binder) expand(n *node, fill *strings.Replacer, identifiers []identifier) *node {
	out := &node{kind: n.kind, bare: n.bare, block: n.block, line: n.line, text: fill.Replace(n.text)}
	if !b.spend(n.line, valueCost+len(out.text)) {
		return out
	}
	for _, item := range n.items {
		out.items = append(out.items, b.expand(item, fill, identifiers))
	}
	for _, entry := range n.pairs {
		if isLoop(entry.key) {
			out.pairs = append(out.pairs, b.loop(entry, fill, identifiers)...)
			continue
		}
		value := b.expand(entry.value, fill, identifiers)
		if entry.key == "Fn::If" && len(value.items) > 0 && entry.value.items[0].kind != String {
			value.items[0] = entry.value.items[0] // CloudFormation runs no function in a condition's name
		}
		out.pairs = append(out.pairs, pair{fill.Replace(entry.key), entry.line, value})
	}
	refuseDuplicates(out.pairs, &b.found)
	return out.simplified(identifiers)
}

// simplified turns a function that needs only the identifiers into plain text, which DependsOn and Condition need.
func (n *node) simplified(identifiers []identifier) *node {
	call, isCall := n.call()
	if !isCall || len(identifiers) == 0 || call.value.kind != String {
		return n
	}
	if i := slices.IndexFunc(identifiers, func(id identifier) bool { return id.name == call.value.text }); i >= 0 && call.key == "Ref" {
		return &node{kind: String, line: n.line, text: identifiers[i].value}
	}
	if call.key == "Fn::Sub" && !strings.Contains(call.value.text, "${") {
		return call.value
	}
	return n
}

// loop returns the entries that one Fn::ForEach stands for.
func (b *binder) loop(entry pair, fill *strings.Replacer, outer []identifier) (entries []pair) {
	parts := entry.value.items
	if len(parts) != 3 || parts[0].kind != String || parts[2].kind != Map {
		b.fail(entry.line, "Fn::ForEach takes [identifier, list, map of what to repeat].")
		return nil
	}
	if name := parts[0].text; b.parameters[name] != nil {
		b.found.warn(entry.line, "the identifier %s of Fn::ForEach is also a parameter. Here the identifier wins, but CloudFormation may refuse it or take the parameter. Rename one of them.", name)
	}
	for _, item := range b.collection(b.expand(parts[1], fill, outer)) {
		identifiers := slices.Concat([]identifier{{parts[0].text, item.Text}}, outer)
		entries = append(entries, b.expand(parts[2], replacerOf(identifiers), identifiers).pairs...)
	}
	return entries
}

func (b *binder) collection(n *node) []Value {
	const what = "the collection of Fn::ForEach"
	if (parser{b.Template, &b.found}).expression(n, inCondition); b.found.failed() {
		return nil
	}
	list := b.list(n, what)
	for _, item := range list.Items {
		if item.Kind != String {
			b.wrongKind(n.line, "each item of "+what, item, String)
		}
	}
	for _, why := range list.From(list.Items...).unknown {
		if !why.MadeUp() || list.shapeless {
			b.fail(n.line, "%s depends on %s, which only AWS knows. %s", what, why.Reason, b.inputs.Fix(why))
		}
	}
	if b.err != nil {
		return nil
	}
	return list.Items
}
