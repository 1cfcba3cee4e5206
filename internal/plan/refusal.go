package plan

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

// examples stand in for unknown values that matter by being there. Any other is left out, which refuses nothing.
var examples = properties{
	"Command":       template.Text("true"),
	"DeleteCommand": template.Text("true"),
	"Role":          template.Text("role"),
	"InstanceId":    template.Text("i-0123456789abcdef0"),
	"InstanceTags":  properties{"Name": template.Text("server")}.value(),
	"Source":        template.Text("s3://bucket/key"),
}

// validate returns why the schema or the provider would refuse the properties, whatever their terms stand for.
func validate(p properties) error {
	known := properties{}
	for name, value := range p {
		example, matters := examples[name]
		switch {
		case matters && value.IsOptional():
			return nil
		case matters && isHidden(value):
			known[name] = example
		default:
			known[name] = withoutHidden(value)
		}
	}
	// The schema's messages quote a value of the wrong shape. The provider's never quote one of Environment.
	blank := mapTexts(known["Environment"], func(template.Value) template.Value { return template.Text("****") })
	if err := schema().Validate(known.with("Environment", blank).value()); err != nil {
		return err
	}
	declared := known.declared()
	settings := spec.MergeSettings(declared, spec.Config{}, nil)
	group, _ := arn.Parse(settings.LogGroup) // the stack may well be where its log group is
	home := spec.Home{Account: group.AccountID, Region: group.Region}
	return cmp.Or(record.CheckSize(declared), spec.Validate(declared, settings, home))
}

// isHidden is true of what is not known, and of what no message may quote.
func isHidden(v template.Value) bool { return v.HasTerm() || v.Uses(template.NoEcho) }

// withoutHidden leaves out the hidden entries of a list or a map. It returns None for a text that is hidden.
func withoutHidden(v template.Value) template.Value {
	v.Items = slices.DeleteFunc(slices.Clone(v.Items), isHidden)
	v.Fields = slices.DeleteFunc(slices.Clone(v.Fields), func(f template.Field) bool { return isHidden(f.Value) })
	if isHidden(v) {
		return template.Value{}
	}
	return v
}

// wordsOf puts a refusal on one line.
func wordsOf(err error) string {
	if refusal, ok := errors.AsType[*failure.Error](err); ok {
		return strings.Join(strings.Fields(refusal.What+" "+refusal.Next), " ")
	}
	return err.Error()
}
