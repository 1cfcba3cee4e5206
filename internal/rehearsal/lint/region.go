package lint

import (
	"cmp"
	"maps"
	"slices"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	shell "github.com/example/commandrunner/internal/script"
	"github.com/example/commandrunner/internal/template"
)

// regionProblem returns the end of a sentence about a script that chooses a region which AWS_REGION overrules, or "".
func (r Linter) regionProblem(command *engine.Resource, script template.Value) string {
	s := regionSearch{assigned: shell.Assignments(script.Text), environment: command.Properties.Get("Environment")}
	s.region = cmp.Or(s.environment.Get("AWS_REGION").Text, s.environment.Get("AWS_DEFAULT_REGION").Text)
	if script.Uses(template.OwnRegion) || s.environment.Uses(template.OwnRegion) {
		s.region = cmp.Or(s.region, r.Inputs.Region)
	}
	calls := shell.Calls(script.Text)
	unsets := func(call shell.Call) bool {
		return (call.Has("unset") || call.Has("env", "-u")) && call.Has("AWS_REGION")
	}
	configures := func(call shell.Call) bool {
		return call.Has("aws", "configure", "set") && (call.Has("region") || call.Has("default.region")) && s.isOther(shell.Value{Text: call[len(call)-1]})
	}
	const problem = ", but AWS_REGION is already set, by default to the stack's region, and the AWS CLI and most SDKs prefer that. Add after it: "
	switch {
	case s.assigned["AWS_REGION"] != nil || slices.ContainsFunc(calls, unsets):
	case slices.ContainsFunc(s.assigned["AWS_DEFAULT_REGION"], s.isOther):
		return "sets AWS_DEFAULT_REGION" + problem + `export AWS_REGION="$AWS_DEFAULT_REGION"`
	case slices.ContainsFunc(calls, configures):
		return "sets a region with aws configure" + problem + "unset AWS_REGION AWS_DEFAULT_REGION"
	}
	return ""
}

// A regionSearch follows a value through the variables of a script and of its Environment.
type regionSearch struct {
	assigned    map[string][]shell.Value
	environment template.Value
	// region is what AWS_REGION holds. It is "" unless the template refers to that, since a region that is spelt out matches only by chance.
	region string
}

// isOther reports whether a value may be another region than AWS_REGION. What a program prints is taken to be the instance's own.
func (s regionSearch) isOther(v shell.Value) bool {
	switch given := s.environment.Get(v.Variable).Text; {
	case v.Variable == "AWS_REGION", v.Variable == "AWS_DEFAULT_REGION":
		return false
	case v.Variable == "", given == "" && v.Text != "":
		return v.Text != "" && v.Text != s.region
	case given != "" && given != s.region:
		return true
	}
	values := s.assigned[v.Variable]
	s.assigned = maps.Clone(s.assigned)
	delete(s.assigned, v.Variable) // so that a circle ends
	return slices.ContainsFunc(values, s.isOther)
}
