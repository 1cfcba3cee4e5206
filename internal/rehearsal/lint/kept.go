package lint

import (
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/template"
)

// Contents is what KeptValues needs of a stack before its update.
func Contents(stack *engine.Stack) map[string]string {
	contents := map[string]string{}
	for _, r := range stack.All() {
		contents[r.Path()] = placeholder.ContentOf(r)
	}
	return contents
}

// KeptValues finds the commands that an update left alone, though it changed a placeholder whose made-up value is to rerun them.
// A made-up value that a command can see has a note already.
func (r Linter) KeptValues(stack *engine.Stack, before map[string]string) {
	for _, command := range stack.All() {
		if !command.IsCommand() || before[command.Path()] != placeholder.ContentOf(command) {
			continue
		}
		used := []template.Field{{Value: command.Properties.Get("Triggers")}, {Value: command.Properties.Get("ReplaceOn")}}
		for _, u := range (template.Value{Fields: used}).Unknowns() {
			path, _, _ := strings.Cut(u.Name, ".")
			owner := stack.Resource(path)
			if owner == nil || before[path] == placeholder.ContentOf(owner) {
				continue
			}
			if !placeholder.IsRevised(owner.Type) {
				r.NoteAt(u.At, "the update changes %s, but the made-up value of %s stays the same, so %s is not updated here. On AWS it is, if the real value changes. "+
					"To run it either way, put what changes into its Triggers.", path, u.Name, command.Path())
			}
		}
	}
}
