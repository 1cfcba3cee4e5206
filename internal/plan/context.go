package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/template"
)

// What a change set has in the place of a value that it doesn't show.
const (
	maskedMark    = "****"
	truncatedMark = "(Truncated-Signature)" // a digest of the value follows
)

var laterMarks = []string{"{{changeSet:", "{{IntrinsicFunction:"}

// A changeContext is a resource as a change set shows it, before or after.
type changeContext struct {
	properties                          template.Value
	deletionPolicy, updateReplacePolicy template.Value
}

// isGiven is false if the change set has no properties for the resource, or has cut them all short.
func (c changeContext) isGiven() bool { return len(c.properties.Fields) > 0 }

// readContext reads a BeforeContext or an AfterContext. It has no error, which might quote a value.
func readContext(encoded *string, moment string, details details) changeContext {
	var document struct {
		Properties                          map[string]any
		DeletionPolicy, UpdateReplacePolicy any
	}
	decoder := json.NewDecoder(strings.NewReader(aws.ToString(encoded)))
	decoder.UseNumber()
	if decoder.Decode(&document) != nil {
		return changeContext{}
	}
	read := properties{}
	for name, value := range document.Properties {
		read[name] = valueReader{moment + " in " + name, details[name]}.read(value)
	}
	if isCall(document.Properties) {
		read = nil
	}
	policies := valueReader{version: moment}
	return changeContext{
		properties:          read.value(),
		deletionPolicy:      policies.read(document.DeletionPolicy),
		updateReplacePolicy: policies.read(document.UpdateReplacePolicy),
	}
}

// valueReader reads one property, and makes a term of whatever the change set doesn't show.
type valueReader struct {
	version string
	detail
}

func (r valueReader) read(value any) template.Value {
	switch value := value.(type) {
	case nil:
		return template.Value{}
	case []any:
		list := template.Value{Kind: template.List}
		for _, item := range value {
			list.Items = append(list.Items, r.read(item))
		}
		return list
	case map[string]any:
		if isCall(value) {
			return r.later()
		}
		fields := properties{}
		for name, field := range value {
			fields[name] = r.read(field)
		}
		return fields.value()
	}
	return r.text(fmt.Sprint(value))
}

// isCall is true of an intrinsic function that was left as it was written.
func isCall(fields map[string]any) bool {
	names := slices.Collect(maps.Keys(fields))
	return len(names) == 1 && (names[0] == "Ref" || strings.HasPrefix(names[0], "Fn::"))
}

func (r valueReader) later() template.Value {
	return template.Term(template.AnyValue, cmp.Or(r.cause, laterValue), r.version)
}

func (r valueReader) text(text string) template.Value {
	const cutShort = "a value that the change set cuts short"
	switch isTruncated := strings.Contains(text, truncatedMark); {
	case slices.ContainsFunc(laterMarks, func(mark string) bool { return strings.Contains(text, mark) }):
		return r.later()
	case strings.Contains(text, maskedMark):
		return template.Term(template.AnyValue, "a value that the change set masks", r.version)
	case isTruncated && r.isDynamic: // the digest may be of a text with a mark in it
		return template.Term(template.AnyValue, cutShort, r.version)
	case isTruncated: // the digest tells whether it changes, and the term keeps it from being taken for the value
		return template.Concatenate(template.Text(text), template.Term(template.AnyValue, cutShort, ""))
	}
	return template.Text(text)
}
