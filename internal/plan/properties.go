package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/example/commandrunner"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

var schema = sync.OnceValue(func() *engine.Schema {
	parsed, err := engine.ParseSchema(commandrunner.Schema)
	if err != nil {
		panic(err) // it is part of the binary
	}
	return parsed
})

// properties are a resource's, by name. One that is absent is of kind None.
type properties map[string]template.Value

func propertiesOf(v template.Value) properties {
	p := properties{}
	for _, field := range v.Fields {
		p[field.Name] = field.Value
	}
	return p
}

func (p properties) value() template.Value {
	v := template.Value{Kind: template.Map}
	for _, name := range namesOf(p) {
		if p[name].Kind != template.None {
			v.Fields = append(v.Fields, template.Field{Name: name, Value: p[name]})
		}
	}
	return v
}

func (p properties) with(name string, value template.Value) properties {
	changed := maps.Clone(p)
	changed[name] = value
	return changed
}

func namesOf(all ...properties) []string {
	var names []string
	for _, p := range all {
		names = slices.AppendSeq(names, maps.Keys(p))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// specFields has the index of each field of spec.Properties, by the name of its property.
var specFields = sync.OnceValue(func() map[string][]int {
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[spec.Properties]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[cmp.Or(name, field.Name)] = field.Index
	}
	return fields
})

// declared returns the properties as the handler would get them, with each term taken for a text.
func (p properties) declared() spec.Properties {
	var declared spec.Properties
	for name, value := range p {
		if index, exists := specFields()[name]; exists && value.Kind != template.None {
			assign(reflect.ValueOf(&declared).Elem().FieldByIndex(index).Addr().Interface(), value)
		}
	}
	return declared
}

// assign takes a text where a list or a map belongs, as a term may be, for its only entry.
func assign(field any, v template.Value) {
	switch field := field.(type) {
	case **string:
		*field = &v.Text
	case **bool:
		*field = new(strings.EqualFold(v.Text, "true"))
	case **int:
		number, _ := strconv.Atoi(v.Text) // the schema refuses what is none
		*field = &number
	case *[]string:
		*field = []string{}
		for _, item := range v.Items {
			*field = append(*field, item.Text)
		}
		if v.Text != "" {
			*field = []string{v.Text}
		}
	case *map[string]string:
		*field = map[string]string{}
		for _, entry := range v.Fields {
			(*field)[entry.Name] = entry.Value.Text
		}
		if v.Text != "" {
			(*field)[v.Text] = ""
		}
	case *[]spec.Tag:
		for _, tag := range v.Items {
			*field = append(*field, spec.Tag{Key: tag.Get("Key").Text, Value: tag.Get("Value").Text})
		}
	}
}

// mapTexts returns the value with each of its strings replaced.
func mapTexts(v template.Value, replace func(template.Value) template.Value) template.Value {
	if v.Kind == template.String {
		return replace(v)
	}
	v.Items, v.Fields = slices.Clone(v.Items), slices.Clone(v.Fields)
	for i, item := range v.Items {
		v.Items[i] = mapTexts(item, replace)
	}
	for i, field := range v.Fields {
		v.Fields[i].Value = mapTexts(field.Value, replace)
	}
	return v
}
