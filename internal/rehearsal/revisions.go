package rehearsal

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// A change to a resource may give it another id on AWS, which updates each command that uses the id.
// A rehearsal follows that for the types below, and notes it for the others.

// revisedTypes get a new revision whenever they change. Some have an attribute for its number.
var revisedTypes = map[string]string{
	"AWS::ECS::TaskDefinition": "", "AWS::Lambda::LayerVersion": "", "AWS::Lambda::Version": "Version", launchTemplateType: "LatestVersionNumber",
}

// contentOf is a resource's properties as text, less its tags, which never change an id.
func contentOf(r *engine.Resource) string {
	properties, _ := r.Properties.Plain().(map[string]any)
	delete(properties, "Tags")
	delete(properties, "TagSpecifications")
	text, _ := json.Marshal(properties) // strings, lists and maps always marshal
	return string(text)
}

// revision counts from 1. A content that comes back has its old number, as after a rollback.
func (p *placeholders) revision(r *engine.Resource) int {
	path, content := r.Path(), contentOf(r)
	if !slices.Contains(p.contents[path], content) {
		p.contents[path] = append(p.contents[path], content)
	}
	return slices.Index(p.contents[path], content) + 1
}

func contentsOf(stack *engine.Stack) map[string]string {
	contents := map[string]string{}
	for _, r := range stack.All() {
		contents[r.Path()] = contentOf(r)
	}
	return contents
}

// noteKeptValues finds the commands that an update left alone, though it changed a placeholder whose made-up value is to rerun them.
// A made-up value that a command can see has a note already.
func (r *Rehearsal) noteKeptValues(before map[string]string) {
	for _, command := range r.Engine.All() {
		if !isCommand(command) || before[command.Path()] != contentOf(command) {
			continue
		}
		used := []template.Field{{Value: command.Properties.Get("Triggers")}, {Value: command.Properties.Get("ReplaceOn")}}
		for _, u := range (template.Value{Fields: used}).Unknowns() {
			path, _, _ := strings.Cut(u.Name, ".")
			owner := r.Engine.Resource(path)
			if owner == nil || before[path] == contentOf(owner) {
				continue
			}
			if _, followed := revisedTypes[owner.Type]; !followed {
				r.noteAt(u.At, "the update changes %s, but the made-up value of %s stays the same, so %s is not updated here. On AWS it is, if the real value changes. "+
					"To run it either way, put what changes into its Triggers.", path, u.Name, command.Path())
			}
		}
	}
}
