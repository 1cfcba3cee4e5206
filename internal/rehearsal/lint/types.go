package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
)

// Types refuses a type that is nearly the provider's. Under a false condition CloudFormation may accept it, so there it is a note.
func (r Linter) Types(source *template.Template, mayBeCreated func(name string) bool) error {
	var mistakes template.Mistakes
	for name := range source.Names("Resources") {
		kind := source.TypeOf(name)
		switch meant := typeMeant(kind); {
		case meant == "":
		case template.OwnType.MatchString(kind) && !strings.HasPrefix(kind, "AWS::"):
			r.NoteAt(source.WhereType(name), "%s works only if the type is registered under just that name. Did you mean %s?", kind, meant)
		case !mayBeCreated(name):
			r.NoteAt(source.WhereType(name), "there is no type %s, so the stack will fail once the condition of %s holds. Did you mean %s?", kind, name, meant)
		default:
			mistakes = append(mistakes, template.Mistake{At: source.WhereType(name), Message: fmt.Sprintf("there is no type %s. Did you mean %s?", kind, meant)})
		}
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	return nil
}

// typeMeant returns the name of the provider's type that another name looks like a slip for, or "".
// As a placeholder, such a resource would pass a rehearsal that ran nothing.
func typeMeant(name string) string {
	const model = "CommandRunner"
	parts := strings.Split(name, "::")
	if len(parts) != 3 || parts[0] == "Custom" {
		return ""
	}
	prefix, last := parts[0]+"::"+parts[1], strings.ToLower(parts[2])
	usual := spelling.Closest(prefix, slices.Values([]string{"Example::CloudFormation", "AWSUtility::CloudFormation"}))
	misspelt := spelling.Closest(last, slices.Values([]string{model})) != ""
	shortened := (usual != "" || strings.EqualFold(parts[1], "CloudFormation")) && (strings.Contains(last, "command") || strings.Contains(last, "runner"))
	if parts[0] == "AWS" { // nobody else can register a type there
		prefix = "Example::CloudFormation"
	}
	if meant := cmp.Or(usual, prefix) + "::" + model; meant != name && (misspelt || shortened) {
		return meant
	}
	return ""
}
