package engine

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
)

// Validate checks a template's properties against the schema, and explains every mistake.
func (s *Schema) Validate(properties template.Value) error {
	var mistakes []string
	for _, field := range properties.Fields {
		if _, ok := s.Attributes[field.Name]; ok {
			mistakes = append(mistakes, field.Name+" is an attribute for Fn::GetAtt, and can't be set.")
		}
	}
	var invalid *jsonschema.ValidationError
	if errors.As(s.root.Validate(coerce(properties, s.root)), &invalid) {
		mistakes = append(mistakes, s.explain(invalid, properties)...)
	}
	if len(mistakes) == 0 {
		return nil
	}
	slices.Sort(mistakes)
	return errors.New(strings.Join(slices.Compact(mistakes), " "))
}

// coerce reads strings as the numbers and booleans that the schema asks for, where they are such.
func coerce(value template.Value, schema *jsonschema.Schema) any {
	switch value.Kind {
	case template.List:
		items := make([]any, len(value.Items))
		for i, item := range value.Items {
			items[i] = coerce(item, below(schema, ""))
		}
		return items
	case template.Map:
		fields := make(map[string]any, len(value.Fields))
		for _, field := range value.Fields {
			fields[field.Name] = coerce(field.Value, below(schema, field.Name))
		}
		return fields
	}
	switch typeOf(schema) {
	case "integer":
		if number, err := strconv.ParseInt(value.Text, 10, 64); err == nil {
			return number
		}
	case "boolean":
		if slices.Contains([]string{"true", "True", "TRUE", "false", "False", "FALSE"}, value.Text) {
			return strings.EqualFold(value.Text, "true")
		}
	}
	return value.Text
}

// below returns the schema of a list's items or of a declared property, or nil.
func below(schema *jsonschema.Schema, name string) *jsonschema.Schema {
	if schema == nil {
		return nil
	}
	next, ok := schema.Items.(*jsonschema.Schema)
	if !ok {
		next = schema.Properties[name]
	}
	if next != nil && next.Ref != nil {
		return next.Ref
	}
	return next
}

func typeOf(schema *jsonschema.Schema) string {
	if schema == nil || schema.Types == nil {
		return ""
	}
	return schema.Types.ToStrings()[0]
}

// A place is where in the properties a mistake is.
type place struct {
	path   string
	value  template.Value
	schema *jsonschema.Schema
}

func (p place) down(step string) place {
	if i, err := strconv.Atoi(step); err == nil && p.value.Kind == template.List {
		return place{p.path + "[" + step + "]", p.value.Items[i], below(p.schema, "")}
	}
	return place{strings.TrimPrefix(p.path+"."+step, "."), p.value.Get(step), below(p.schema, step)}
}

// got describes the value without giving away a NoEcho parameter.
func (p place) got() string {
	if p.value.Kind == template.String {
		return fmt.Sprintf("%.60q", p.value.Shown())
	}
	return map[template.Kind]string{template.List: "a list", template.Map: "a map"}[p.value.Kind]
}

func (s *Schema) explain(invalid *jsonschema.ValidationError, properties template.Value) (mistakes []string) {
	for _, cause := range invalid.Causes {
		mistakes = append(mistakes, s.explain(cause, properties)...)
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	at := place{"", properties, s.root}
	for _, step := range invalid.InstanceLocation {
		at = at.down(step)
	}
	return []string{at.explain(invalid)}
}

func (p place) explain(invalid *jsonschema.ValidationError) string {
	switch problem := invalid.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		return p.unknownNames(slices.Sorted(slices.Values(problem.Properties)))
	case *kind.Required:
		return fmt.Sprintf("%s needs %s.", p.path, strings.Join(problem.Missing, " and "))
	case *kind.Type:
		return fmt.Sprintf("%s must be %s, not %s.", p.path, p.form(problem.Want[0]), p.got())
	case *kind.Minimum, *kind.Maximum:
		return fmt.Sprintf("%s must be %s, not %s.", p.path, p.form("integer"), p.got())
	case *kind.Pattern:
		return p.mismatch(problem.Want)
	case *kind.MinLength:
		return fmt.Sprintf("%s has %d characters, and needs at least %d.", p.path, problem.Got, problem.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("%s has %d characters, and may have at most %d.", p.path, problem.Got, problem.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("%s has %d items, and may have at most %d.", p.path, problem.Got, problem.Want)
	default:
		return invalid.Error() + "."
	}
}

func (p place) form(jsonType string) string {
	if s := p.schema; jsonType == "integer" && s != nil && s.Minimum != nil && s.Maximum != nil {
		return fmt.Sprintf("a whole number from %s to %s", s.Minimum.RatString(), s.Maximum.RatString())
	}
	return map[string]string{
		"string": "a string", "integer": "a whole number", "number": "a number",
		"boolean": "true or false", "array": "a list", "object": "a map",
	}[jsonType]
}

// choices matches a pattern that is only a choice of words.
var choices = regexp.MustCompile(`^\^\(([\w|]+)\)\??\$$`)

func (p place) mismatch(pattern string) string {
	if match := choices.FindStringSubmatch(pattern); match != nil {
		words := strings.Split(match[1], "|")
		return fmt.Sprintf("%s must be one of %s, not %s.%s", p.path, strings.Join(words, ", "), p.got(), spelling.DidYouMean(p.value.Text, words))
	}
	message := fmt.Sprintf("%s must match %s, and %s does not.", p.path, pattern, p.got())
	if p.schema != nil && p.schema.Description != "" {
		meaning, _, _ := strings.Cut(p.schema.Description, ". ")
		message += " " + strings.TrimSuffix(meaning, ".") + "."
	}
	return message
}

func (p place) unknownNames(names []string) string {
	sentences := make([]string, len(names))
	for i, name := range names {
		known := slices.Sorted(maps.Keys(p.schema.Properties))
		sentences[i] = fmt.Sprintf("%s is not a property.%s", p.down(name).path, spelling.DidYouMean(name, known))
		for pattern := range p.schema.PatternProperties {
			sentences[i] = fmt.Sprintf("%s has the name %q, but names must match %s.", p.path, name, pattern)
		}
	}
	return strings.Join(sentences, " ")
}
