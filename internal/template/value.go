package template

import (
	"slices"
	"strconv"
)

// Kind is the shape of a Value.
type Kind uint8

// CloudFormation hands every scalar to a handler as a string, so there is no
// kind for numbers or booleans. None is AWS::NoValue, and is never inside a
// List or a Map.
const (
	None Kind = iota
	String
	List
	Map
)

func (k Kind) String() string {
	return [...]string{"AWS::NoValue", "a string", "a list", "a map"}[k]
}

// Value is the result of evaluating part of a template. Values share their
// slices, so they must not be changed.
type Value struct {
	Kind   Kind
	Text   string
	Items  []Value
	Fields []Field // in file order

	bare      bool // written as a number or a boolean
	assumed   bool // from Inputs.Assumed, so commas may stand for a list
	shapeless bool // a stand-in for what may be a string or a list
	origins   Origin
	unknown   []Unknown
}

// Origin is something that a value may be made from. A value keeps all of its origins.
type Origin uint8

// The origins that are followed.
const (
	NoEcho    Origin = 1 << iota // a NoEcho parameter, or a dynamic reference to a secret
	Result                       // a resource that is really created
	OwnRegion                    // AWS::Region
)

// Field is one entry of a Map.
type Field struct {
	Name  string
	Value Value
}

// Text returns a String.
func Text(text string) Value { return Value{Kind: String, Text: text} }

// Strings returns a List of strings.
func Strings(texts []string) Value {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = Text(text)
	}
	return Value{Kind: List, Items: items}
}

// Get returns a Map's field, or a Value of kind None.
func (v Value) Get(name string) Value {
	for _, field := range v.Fields {
		if field.Name == name {
			return field.Value
		}
	}
	return Value{}
}

// Uses reports whether any part of the value was made from the origin.
func (v Value) Uses(origin Origin) bool {
	return v.anywhere(func(part Value) bool { return part.origins&origin != 0 })
}

// Only returns the value with just those items and fields that use the origin.
func (v Value) Only(origin Origin) Value {
	if v.origins&origin != 0 {
		return v
	}
	kept := Value{Kind: v.Kind, origins: v.origins}
	for _, item := range v.Items {
		if item.Uses(origin) {
			kept.Items = append(kept.Items, item.Only(origin))
		}
	}
	for _, field := range v.Fields {
		if field.Value.Uses(origin) {
			kept.Fields = append(kept.Fields, Field{field.Name, field.Value.Only(origin)})
		}
	}
	return kept
}

// Plain returns the value as a handler would get it: a string, []any or
// map[string]any, and nil for None. Unknown parts are their stand-ins.
func (v Value) Plain() any { return v.plain(false) }

// Shown is Plain for people: what was made from a NoEcho parameter is "****".
func (v Value) Shown() any { return v.plain(true) }

func (v Value) plain(mask bool) any {
	if mask && v.noEcho() {
		return masked
	}
	switch v.Kind {
	case String:
		return v.Text
	case List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.plain(mask)
		}
		return items
	case Map:
		fields := make(map[string]any, len(v.Fields))
		for _, field := range v.Fields {
			fields[field.Name] = field.Value.plain(mask)
		}
		return fields
	default:
		return nil
	}
}

const masked = "****"

func (v Value) walk(visit func(Value)) {
	visit(v)
	for _, item := range v.Items {
		item.walk(visit)
	}
	for _, field := range v.Fields {
		field.Value.walk(visit)
	}
}

func (v Value) anywhere(test func(Value) bool) (found bool) {
	v.walk(func(part Value) { found = found || test(part) })
	return found
}

func (v Value) noEcho() bool { return v.origins&NoEcho != 0 }

// From gives a result the unknowns and the origins of its inputs.
func (v Value) From(inputs ...Value) Value {
	v.unknown = slices.Clip(v.unknown)
	for _, input := range inputs {
		v.origins |= input.origins
		v.unknown = append(v.unknown, input.unknown...)
	}
	return v
}

// WithOriginsOf is From, less the unknowns.
func (v Value) WithOriginsOf(input Value) Value {
	v.origins |= input.origins
	return v
}

// quoted is a String for use in a message.
func (v Value) quoted() string {
	if v.noEcho() {
		return masked
	}
	return strconv.Quote(abridge(v.Text))
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
