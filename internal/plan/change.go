package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

// runsNothing is true of the actions for which CloudFormation calls no handler but READ.
func runsNothing(change types.ResourceChange) bool {
	return change.Action == types.ChangeActionImport || change.Action == types.ChangeActionSyncWithActual
}

// changeOf is the most that a change may be.
func changeOf(change types.ResourceChange) Change {
	switch {
	case change.Action == types.ChangeActionAdd:
		return Create
	case change.Action == types.ChangeActionRemove:
		return Delete
	case change.Action == types.ChangeActionModify && change.Replacement == types.ReplacementFalse:
		return Update
	}
	return Replace
}

// judgeChange says what a change set's change does to a CommandRunner.
func judgeChange(change types.ResourceChange) Resource {
	planned, details := changeOf(change), detailsOf(change)
	before := readContext(change.BeforeContext, beforeDeploy, details)
	after := readContext(change.AfterContext, afterDeploy, details)
	t := transition{
		updates:         true,
		retainsDeleted:  retention(change.PolicyAction, before.deletionPolicy),
		retainsReplaced: retention(change.PolicyAction, after.updateReplacePolicy),
	}
	switch {
	case runsNothing(change):
		return Resource{Change: None, Certain: true}
	case planned == Replace && change.Action != types.ChangeActionModify:
		return unseen(planned, "an action that CloudFormation decides during the deployment")
	case planned != Create && !before.isGiven(), planned != Delete && !after.isGiven():
		return t.withoutValues(planned, details)
	}
	old, next := references{}.resolve(before.properties, after.properties, true)
	if planned != Create {
		t.before = propertiesOf(old)
	}
	if planned != Delete {
		t.after = propertiesOf(next)
		t.invalid = validate(t.after)
	}
	if t.before != nil && t.after != nil {
		t.heed(details, planned == Replace)
	}
	return t.judge().Resource
}

// withoutValues is for a change that has no context.
func (t transition) withoutValues(planned Change, details details) Resource {
	r := unseen(planned, "values that the change set doesn't give")
	r.Because = slices.Sorted(maps.Keys(details))
	switch {
	case planned == Delete && t.retainsDeleted == yes:
		return Resource{Change: Delete, Certain: true, Retained: true}
	case planned == Replace && t.retainsReplaced == yes:
		r.Runs, r.Retained = []spec.ScriptKind{spec.Command}, true
	}
	return r
}

// heed doubts the values where CloudFormation says that more may change than they show.
func (t *transition) heed(details details, mayReplace bool) {
	for name, detail := range details {
		if template.Compare(t.before[name], t.after[name]) == template.Same {
			t.after[name] = template.Term(template.OptionalValue, detail.cause, name)
		}
	}
	explains := func(name string) bool { return template.Compare(t.before[name], t.after[name]) != template.Same }
	if mayReplace && !slices.ContainsFunc(schema().CreateOnly, explains) {
		t.replaces = perhaps
	}
}

// retention goes by the template's policy only where the change set names no action.
func retention(action types.PolicyAction, policy template.Value) answer {
	switch {
	case action == "":
		return retains(policy)
	case strings.HasSuffix(string(action), string(types.PolicyActionRetain)):
		return yes
	}
	return no
}

// details has what a change says about each property that it names.
type details map[string]detail

type detail struct {
	// isDynamic says that the value is evaluated during the deployment.
	isDynamic bool
	// cause is the resource, the attribute or the parameter that it comes from, or else a description.
	cause string
}

const laterValue = "a value that is known only during the deployment"

func detailsOf(change types.ResourceChange) details {
	all := details{}
	for _, one := range change.Details {
		if one.Target == nil || one.Target.Name == nil { // only a property has a name
			continue
		}
		known := all[*one.Target.Name]
		known.isDynamic = known.isDynamic || one.Evaluation != types.EvaluationTypeStatic
		if cause := aws.ToString(one.CausingEntity); cause != "" {
			known.cause = cause
		} else if known.cause == "" {
			known.cause = laterValue
		}
		all[*one.Target.Name] = known
	}
	return all
}
