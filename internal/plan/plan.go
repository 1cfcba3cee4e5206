// Package plan says which commands a deployment would run, and runs none.
//
// It reads two templates, or a change set, into a transition for each CommandRunner. A value that is not known is a
// term there: see template.Term. The transition is then played against a record, by the life cycle's own rules, once
// for each way that its terms and the last run may turn out. It is certain if the same commands run every time.
package plan

import (
	"maps"
	"slices"

	"github.com/example/commandrunner/internal/spec"
)

// Plan is what a deployment would do, if nothing fails. It holds no property's value but those that a refusal quotes.
// Its JSON form is what `plan --json` prints.
type Plan struct {
	// Resources names those of a nested stack as Parent/Child.
	Resources map[string]Resource `json:"resources"`
	Notes     []string            `json:"notes"`
}

// Change is what CloudFormation does to a resource.
type Change string

// The changes.
const (
	None    Change = "none"
	Create  Change = "create"
	Update  Change = "update"
	Replace Change = "replace"
	Delete  Change = "delete"
)

// Resource is a CommandRunner, or something that may hold some and can't be seen into.
// If it is not certain, it describes the case in which the most would run.
type Resource struct {
	Change Change `json:"change"`
	// Runs has the properties whose scripts would run, in order.
	Runs []spec.ScriptKind `json:"runs"`
	// Because has the changed properties that make a command run again, or that replace the resource.
	Because []string `json:"because"`
	// Certain says that just these scripts would run.
	Certain bool `json:"certain"`
	// DependsOn says what an uncertain one depends on, in noun phrases.
	DependsOn []string `json:"dependsOn,omitempty"`
	// Retained says that a policy keeps the old resource, and so spares it a DeleteCommand.
	Retained bool `json:"retained,omitempty"`
	// Refused is why the deployment would fail at this resource.
	Refused string `json:"refused,omitempty"`
}

func newPlan() *Plan { return &Plan{Resources: map[string]Resource{}, Notes: []string{}} }

// Names lists the resources in order.
func (p *Plan) Names() []string { return slices.Sorted(maps.Keys(p.Resources)) }

// IsRefused reports whether the deployment is sure to fail.
func (p *Plan) IsRefused() bool {
	return slices.ContainsFunc(p.Names(), func(name string) bool { return p.Resources[name].Refused != "" })
}

// finish allows for a refusal, which stops the deployment at a point that nobody can tell.
func (p *Plan) finish() *Plan {
	isRefused := p.IsRefused()
	for name, r := range p.Resources {
		if isRefused && len(r.Runs) > 0 {
			r = r.dependingOn("how far the deployment gets before it is refused")
		}
		r.Runs = append([]spec.ScriptKind{}, r.Runs...) // JSON has [] for none
		r.Because = append([]string{}, r.Because...)
		p.Resources[name] = r
	}
	return p
}

func (r Resource) dependingOn(what ...string) Resource {
	r.Certain = false
	r.DependsOn = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.DependsOn, what))))
	return r
}

// unseen is the most that a change can run, where the resource's properties are not known.
func unseen(change Change, what string) Resource {
	runs := map[Change][]spec.ScriptKind{
		Create: {spec.Command}, Update: {spec.Command},
		Replace: {spec.Command, spec.DeleteCommand}, Delete: {spec.DeleteCommand},
	}
	return Resource{Change: change, Runs: runs[change]}.dependingOn(what)
}
