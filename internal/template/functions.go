package template

import (
	"bytes"
	"encoding/base64"
	"iter"
	"math/big"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

func (e *evaluator) join(delimiter, list *node) Value {
	between, parts := e.text(delimiter, "the delimiter of Fn::Join"), e.list(list, "the second argument of Fn::Join")
	for _, part := range parts.Items {
		if part.Kind != String {
			return e.wrongKind(list.line, "each item of Fn::Join", part, String)
		}
	}
	return e.concatenate(list.line, parts.Items, between).From(parts)
}

func (e *evaluator) concatenate(line int, parts []Value, between Value) Value {
	size, unknowns := 0, 0
	for _, part := range parts {
		size += len(part.Text) + len(between.Text)
		unknowns += len(part.unknown)
	}
	if !e.spend(line, size+valueCost*unknowns) {
		return Value{}
	}
	var text strings.Builder
	text.Grow(size)
	for i, part := range parts {
		if i > 0 {
			text.WriteString(between.Text)
		}
		text.WriteString(part.Text)
	}
	return Text(text.String()).From(parts...).From(between)
}

func (e *evaluator) split(delimiter, source *node) Value {
	between, text := e.text(delimiter, "the delimiter of Fn::Split"), e.text(source, "the second argument of Fn::Split")
	if between.Text == "" && between.known() {
		return e.fail(delimiter.line, "the delimiter of Fn::Split can't be empty.")
	}
	if !e.spend(source.line, valueCost*strings.Count(text.Text, between.Text)) {
		return Value{}
	}
	return Strings(strings.Split(text.Text, between.Text)).From(text, between)
}

func (e *evaluator) selectItem(index, list *node) Value {
	chosen, from := e.text(index, "the index of Fn::Select"), e.list(list, "the second argument of Fn::Select")
	i, err := strconv.Atoi(chosen.Text)
	inRange := err == nil && i >= 0 && i < len(from.Items)
	switch {
	case chosen.known() && (err != nil || i < 0):
		return e.fail(index.line, "the index of Fn::Select must be a whole number from 0, not %s.", chosen.quoted())
	case !chosen.known(), !from.known() && !inRange:
		return Value{Kind: String, Text: "unknown-item", shapeless: true}.From(chosen, from)
	case !inRange:
		return e.fail(index.line, "Fn::Select can't take index %s from a list of %d. The first item is 0.", chosen.quoted(), len(from.Items))
	default:
		return from.Items[i].From(chosen, from)
	}
}

func (e *evaluator) findInMap(arguments []*node) Value {
	here, what := e.root.get("Mappings"), "Mappings"
	var keys []Value
	for _, argument := range arguments[:3] {
		keys = append(keys, e.text(argument, "each key of Fn::FindInMap"))
	}
	if all := (Value{}).From(keys...); !all.known() {
		return Value{Kind: String, Text: "unknown-mapping", shapeless: true}.From(all)
	}
	for i, key := range keys {
		next := here.get(key.Text)
		macro, rewritten := here.macro()
		switch {
		case next != nil:
			here, what = next, "the mapping "+key.quoted()
			e.spend(next.line, len(here.pairs))
		case rewritten:
			return e.fromMacro(macro.line, macro.key)
		case i > 0 && len(arguments) == 4:
			return e.evaluate(arguments[3].get("DefaultValue"))
		default:
			return e.fail(arguments[i].line, "Fn::FindInMap finds no %s in %s. %s", key.quoted(), what, advise(key.quoted(), quotedKeys(here), e.missingKeyFix(arguments[i])))
		}
	}
	return e.constant(here).From(keys...)
}

// missingKeyFix allows for mappings that list only the user's own regions or accounts.
func (e *evaluator) missingKeyFix(key *node) string {
	if name := key.getOrNull("Ref").text; slices.Contains(pseudoParameters, name) {
		return "Add it there, or give another value" + e.inputs.with(name, false) + "."
	}
	return "Add it there."
}

func quotedKeys(n *node) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range n.keys() {
			if !yield(strconv.Quote(key)) {
				return
			}
		}
	}
}

// constant evaluates a mapping's value, in which CloudFormation runs no function.
func (e *evaluator) constant(n *node) Value {
	if macro, rewritten := n.macro(); rewritten {
		return e.fromMacro(macro.line, macro.key)
	}
	for _, item := range n.oneOrMany() {
		if item.kind != String {
			return e.fail(item.line, "a mapping's value must be a string or a list of strings, with no functions.")
		}
	}
	return e.evaluate(n)
}

func (e *evaluator) base64(argument *node) Value {
	text := e.text(argument, "the argument of Fn::Base64")
	return Text(base64.StdEncoding.EncodeToString([]byte(text.Text))).From(text)
}

func (e *evaluator) length(argument *node) Value {
	list := e.list(argument, "the argument of Fn::Length")
	return Value{Kind: String, Text: strconv.Itoa(len(list.Items)), bare: true}.From(list)
}

func (e *evaluator) zones(argument *node) Value {
	region := e.text(argument, "the region of Fn::GetAZs")
	if len(e.inputs.Zones) > 0 && region.known() && (region.Text == "" || region.Text == e.inputs.Region) {
		return Strings(e.inputs.Zones)
	}
	return e.unknown(argument.line, Account, "Fn::GetAZs", "the zones that Fn::GetAZs would list")
}

func (e *evaluator) cidr(block, count, bits *node) Value {
	arguments := []Value{e.text(block, "the block of Fn::Cidr"), e.text(count, "the count of Fn::Cidr"), e.text(bits, "the host bits of Fn::Cidr")}
	if all := (Value{}).From(arguments...); !all.known() {
		return Strings([]string{"unknown-block"}).From(all)
	}
	parent, err := netip.ParsePrefix(arguments[0].Text)
	if err != nil {
		return e.fail(block.line, "Fn::Cidr needs a block such as 10.0.0.0/16, not %s.", arguments[0].quoted())
	}
	wanted, _ := strconv.Atoi(arguments[1].Text)
	hostBits, _ := strconv.Atoi(arguments[2].Text)
	spare := parent.Addr().BitLen() - parent.Bits() - hostBits
	if wanted < 1 || wanted > 256 || hostBits < 1 || spare < 0 || wanted > 1<<min(spare, 8) {
		return e.fail(block.line, "Fn::Cidr can't cut %s blocks of %s host bits from %s. Ask for 1 to 256 blocks that fit.", arguments[1].quoted(), arguments[2].quoted(), arguments[0].quoted())
	}
	return Strings(subnets(parent, wanted, hostBits)).From(arguments...)
}

func subnets(parent netip.Prefix, count, hostBits int) []string {
	raw := parent.Masked().Addr().AsSlice()
	start, step := new(big.Int).SetBytes(raw), new(big.Int).Lsh(big.NewInt(1), uint(hostBits))
	blocks := make([]string, count)
	for i := range blocks {
		address, _ := netip.AddrFromSlice(start.FillBytes(raw))
		blocks[i] = netip.PrefixFrom(address, address.BitLen()-hostBits).String()
		start.Add(start, step)
	}
	return blocks
}

func (e *evaluator) toJSON(argument *node) Value {
	v := e.evaluate(argument)
	if v.Kind != Map && v.Kind != List && !v.shapeless {
		return e.wrongKind(argument.line, "the argument of Fn::ToJsonString", v, Map)
	}
	var parts []Value
	v.walk(func(part Value) {
		if part.origins != 0 || !part.known() {
			parts = append(parts, part)
		}
	})
	var text bytes.Buffer
	writeJSON(&text, v)
	return Text(text.String()).From(parts...)
}

// writeJSON keeps the order of keys, which a Go map would lose.
func writeJSON(out *bytes.Buffer, v Value) {
	comma := func(i int) {
		if i > 0 {
			out.WriteByte(',')
		}
	}
	switch {
	case v.Kind == List:
		out.WriteByte('[')
		for i, item := range v.Items {
			comma(i)
			writeJSON(out, item)
		}
		out.WriteByte(']')
	case v.Kind == Map:
		out.WriteByte('{')
		for i, field := range v.Fields {
			comma(i)
			writeJSON(out, Text(field.Name))
			out.WriteByte(':')
			writeJSON(out, field.Value)
		}
		out.WriteByte('}')
	case v.bare:
		out.WriteString(v.Text)
	default:
		out.WriteString(doubleQuoted(v.Text))
	}
}
