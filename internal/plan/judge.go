package plan

import (
	"strings"

	"github.com/example/commandrunner/internal/template"
)

// judge says what becomes of a resource in its deployment. The old one is nil if there is none.
func judge(old, next *resource) verdict {
	if !next.isCommand() {
		return verdict{keepsID: isKept(old, next)}
	}
	t := transition{existsIf: next.Condition, retainsReplaced: retains(next.UpdateReplacePolicy)}
	var before template.Value
	if old.isCommand() {
		before, t.existedIf, t.retainsDeleted = old.Properties, old.Condition, old.retention(next.stack.deployment)
	}
	before, after := references{next.stack.inputs}.resolve(before, next.Properties, false)
	if before.IsTerm() || after.IsTerm() {
		return judgeUnknown(old, staysDeclared(old, next) && before.Text == after.Text)
	}
	t.after = propertiesOf(after)
	if next.stack.earlier != nil { // what is deployed is not judged again
		t.invalid = validate(t.after)
	}
	if old.isCommand() {
		t.before = propertiesOf(before)
	}
	if old != nil && old.kind != next.kind {
		t.replaces = yes
	}
	return t.judge()
}

// staysDeclared reports whether a resource keeps its type, and exists after the deployment just if it did before.
func staysDeclared(old, next *resource) bool {
	return old != nil && old.kind == next.kind && old.Condition.Text == next.Condition.Text
}

// isKept reports whether a resource of another type is sure to keep its id and its attributes.
// Without the type's schema, that takes properties which don't change.
func isKept(old, next *resource) bool {
	switch {
	case !staysDeclared(old, next) || next.hidesCommands():
		return false
	case next.nested != nil:
		return true
	}
	before, after := references{next.stack.inputs}.resolve(old.untagged(), next.untagged(), false)
	return max(template.Compare(before, after), template.Compare(old.Globals, next.Globals)) == template.Same
}

// untagged returns the properties less the tags of one of AWS's own types, whose change replaces nothing.
func (r *resource) untagged() template.Value {
	v := r.Properties
	if !strings.HasPrefix(r.kind, "AWS::") || r.kind == "AWS::CloudFormation::CustomResource" || v.IsTerm() {
		return v
	}
	return propertiesOf(v).with("Tags", template.Value{}).value()
}

const unknownProperties = "its properties, which a condition or a macro gives"

// judgeUnknown is for a CommandRunner whose Properties are a term.
func judgeUnknown(old *resource, isSame bool) verdict {
	switch {
	case isSame:
		unchanged := Resource{Change: None, Certain: true}
		return verdict{Resource: unchanged, keepsID: true, keepsOutput: true, keepsExitCode: true}
	case old == nil:
		return verdict{Resource: unseen(Create, unknownProperties)}
	}
	return verdict{Resource: unseen(Replace, unknownProperties)}
}

// judgeRemoval is for a CommandRunner that the later deployment lacks, or has as another type.
func judgeRemoval(old *resource, after *deployment) Resource {
	if old.Properties.IsTerm() {
		return unseen(Delete, unknownProperties)
	}
	resolved := references{after.inputs}.at(old.Properties, beforeDeploy, beforeDeploy)
	t := transition{before: propertiesOf(resolved), existedIf: old.Condition, retainsDeleted: old.retention(after)}
	return t.judge().Resource
}

// retention says whether a resource of the earlier deployment would be kept, if the later one does without it:
// by its own policy, or by that of a nested stack which goes too.
func (r *resource) retention(after *deployment) answer {
	kept := retains(r.DeletionPolicy)
	if next := after.resources[r.path]; next != nil && next.kind != r.kind {
		kept = retains(next.UpdateReplacePolicy)
	}
	outer := r.stack.parent
	if outer == nil {
		return kept
	}
	switch next := after.resources[outer.path]; {
	case next == nil || template.NestedProperty[next.kind] == "":
		return max(kept, outer.retention(after))
	case next.Condition.Text != outer.Condition.Text:
		return max(kept, min(perhaps, outer.retention(after)))
	}
	return kept
}

func retains(policy template.Value) answer {
	switch {
	case policy.HasTerm():
		return perhaps
	case strings.HasPrefix(policy.Text, "Retain"): // RetainExceptOnCreate too
		return yes
	}
	return no
}
