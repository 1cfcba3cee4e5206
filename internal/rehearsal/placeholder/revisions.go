package placeholder

import (
	"encoding/json"
	"slices"

	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// A change to a resource may give it another id on AWS, which updates each command that uses the id.
// A rehearsal follows that for the types below, and notes it for the others.

// revisedTypes get a new revision whenever they change. Some have an attribute for its number.
var revisedTypes = map[string]string{
	"AWS::ECS::TaskDefinition": "", "AWS::Lambda::LayerVersion": "", "AWS::Lambda::Version": "Version", launchTemplateType: "LatestVersionNumber",
}

// ContentOf is a resource's properties as text, less its tags, which never change an id.
func ContentOf(r *engine.Resource) string {
	properties, _ := r.Properties.Plain().(map[string]any)
	delete(properties, "Tags")
	delete(properties, "TagSpecifications")
	text, _ := json.Marshal(properties) // strings, lists and maps always marshal
	return string(text)
}

// revision counts from 1. A content that comes back has its old number, as after a rollback.
func (p *Set) revision(r *engine.Resource) int {
	path, content := r.Path(), ContentOf(r)
	if !slices.Contains(p.contents[path], content) {
		p.contents[path] = append(p.contents[path], content)
	}
	return slices.Index(p.contents[path], content) + 1
}

// IsRevised reports whether the made-up values of a type follow its changes.
func IsRevised(resourceType string) bool {
	_, revised := revisedTypes[resourceType]
	return revised
}
