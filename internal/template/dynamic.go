package template

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const dynamicStart = "{{resolve:"

var dynamicReference = regexp.MustCompile(`\{\{resolve:(ssm|ssm-secure|secretsmanager):([^{}]*)\}\}`)

// resolveProperties replaces the dynamic references in evaluated properties.
// As in CloudFormation, that comes after every function.
func (e *evaluator) resolveProperties(written *node, fields []Field) {
	lines := make(map[string]int, len(written.pairs))
	for _, property := range written.pairs {
		lines[property.key] = property.line
	}
	for i, field := range fields {
		fields[i].Value = e.resolveDynamic(cmp.Or(lines[field.Name], written.line), field.Value)
	}
}

func (e *evaluator) resolveDynamic(line int, v Value) Value {
	if strings.Contains(v.Text, dynamicStart) {
		var found []Value
		v.Text = dynamicReference.ReplaceAllStringFunc(v.Text, func(reference string) string {
			found = append(found, e.dynamic(line, reference, v.noEcho()))
			return found[len(found)-1].Text
		})
		return v.From(found...)
	}
	v.Items, v.Fields = slices.Clone(v.Items), slices.Clone(v.Fields)
	for i, item := range v.Items {
		v.Items[i] = e.resolveDynamic(line, item)
	}
	for i, field := range v.Fields {
		v.Fields[i].Value = e.resolveDynamic(line, field.Value)
	}
	return v
}

func (e *evaluator) dynamic(line int, reference string, noEcho bool) Value {
	parts := dynamicReference.FindStringSubmatch(reference)
	service, name := parts[1], parts[2]
	v := e.unknown(line, Dynamic, reference, "the dynamic reference "+reference)
	switch {
	case v.known() && service != "ssm":
		v.origins = NoEcho
	case v.known():
	case service == "ssm" && e.inputs.holds(name):
		text, _ := e.inputs.SSM(name)
		return Text(text)
	case noEcho:
		return standIn("reference", Unknown{Source: Dynamic, Reason: "a dynamic reference beside a NoEcho parameter", At: Position{e.Name, line}})
	}
	return v
}

func (v Value) mentions(text string) bool {
	return v.anywhere(func(part Value) bool { return strings.Contains(part.Text, text) })
}
