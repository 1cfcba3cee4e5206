package scenario

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/example/commandrunner/internal/rehearsal"
)

// expect checks what is expected of a step.
func (r *reader) expect(n *yaml.Node) *yaml.Node {
	if isNull(n) && !isBlank(n) {
		r.fail(n, checksNothing)
	}
	return r.expectation(n, reflect.TypeFor[rehearsal.Step]())
}

const checksNothing = "this checks nothing. Say what is expected, or null if there should be nothing, and mind the indentation"

// refuseEmpty finds an expectation that would pass whatever happens, or whose value was forgotten.
func (r *reader) refuseEmpty(n *yaml.Node) {
	if isBlank(n) || n.Kind == yaml.MappingNode && len(n.Content) == 0 {
		r.fail(n, checksNothing)
	}
}

// expectation checks that n could be a part of the JSON of a type of the report.
func (r *reader) expectation(n *yaml.Node, of reflect.Type) *yaml.Node {
	switch of.Kind() {
	case reflect.Struct:
		r.refuseEmpty(n)
		readers := map[string]func(*yaml.Node){}
		for field := range of.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
				readers[name] = func(n *yaml.Node) { r.expectation(n, field.Type) }
			}
		}
		if readers["attributes"] != nil {
			readers["attributes"] = r.attributes
		}
		r.keys(n, "the report of a "+strings.ToLower(of.Name()), readers)
	case reflect.Map:
		r.refuseEmpty(n)
		for _, entry := range r.entries(n, "this") {
			r.expectation(entry[1], of.Elem())
		}
	default:
		r.wantedValue(n, of.Kind() == reflect.Interface)
	}
	return n
}

func (r *reader) attributes(n *yaml.Node) {
	r.refuseEmpty(n)
	readers := map[string]func(*yaml.Node){}
	for name := range rehearsal.Schema().Attributes {
		readers[name] = func(n *yaml.Node) { r.wantedValue(n, false) }
	}
	r.keys(n, "attributes", readers)
}

// wantedValue checks a value or a {contains: TEXT}. Only a placeholder's properties may hold other maps.
func (r *reader) wantedValue(n *yaml.Node, mayBeMap bool) {
	r.refuseEmpty(n)
	if n.Kind != yaml.MappingNode || mayBeMap && find(n, "contains") == nil {
		for _, child := range n.Content {
			r.wantedValue(child, mayBeMap)
		}
		return
	}
	r.keys(n, "a value", map[string]func(*yaml.Node){"contains": func(n *yaml.Node) {
		if texts := r.texts(n); len(texts) == 0 || slices.Contains(texts, "") {
			r.fail(n, `contains needs some text, since an empty one is in everything. To expect an empty value, write "" in its place`)
		}
	}})
}
