package template

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

const maxExportedValue = 1024

var exportName = regexp.MustCompile(`^[A-Za-z0-9:-]{1,256}$`)

// Export returns the name that the output's value is exported under, or "" if it has
// none that is known. Its error is a Mistake, such as a value that can't be exported.
func (o *Output) Export(resolver Resolver, value Value) (string, error) {
	e := evaluator{scope: o.scope, resolver: resolver}
	name := e.evaluate(o.definition.get("Export")).Get("Name")
	switch length := utf8.RuneCountInString(value.Text); {
	case name.Kind == None, !value.known():
	case strings.TrimSpace(value.Text) == "":
		e.fail(o.At.Line, "CloudFormation can't export %s, because its value is blank. Give it a value, or remove its Export.", o.Name)
	case length > maxExportedValue:
		e.fail(o.At.Line, "CloudFormation can't export %s, because its value has %d characters, and the limit is 1,024. Shorten it, or remove its Export.", o.Name, length)
	}
	if !name.known() {
		name = Value{}
	}
	name, err := e.result(name)
	return name.Text, err
}

// checkExports finds the names that CloudFormation refuses before it creates anything.
func (b *binder) checkExports() {
	owners := map[string]string{}
	for _, o := range b.stack.Outputs {
		export := o.definition.get("Export")
		if export == nil {
			continue
		}
		seen := &previewer{scope: b.scope, named: map[string]bool{}}
		b.resolver = seen
		_, asksAWS := export.find(func(key string) bool { return key == "Fn::ImportValue" || key == "Fn::GetAZs" })
		_, chooses := export.find(func(key string) bool { return key == "Fn::If" })
		switch name := b.evaluate(export).Get("Name"); {
		case asksAWS && chooses && len(seen.order) == 0:
			b.found.warn(export.line, "CloudFormation refuses an export name that depends on an import or Fn::GetAZs, and that of %s may.", o.Name)
		case asksAWS || len(seen.order) > 0:
			b.fail(export.line, "the export name of %s can't depend on a resource, an import or Fn::GetAZs. Build it from parameters and AWS::StackName.", o.Name)
		case name.Kind != String || !name.known():
		case owners[name.Text] != "":
			b.fail(export.line, "%s and %s are both exported as %s. Give each a name of its own.", owners[name.Text], o.Name, name.quoted())
		default:
			if owners[name.Text] = o.Name; !exportName.MatchString(name.Text) {
				b.found.warn(export.line, "CloudFormation may refuse the export name %s. Use only letters, digits, colons and hyphens, at most 256.", name.quoted())
			}
		}
		b.collect()
	}
}
