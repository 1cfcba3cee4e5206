package plan

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/example/commandrunner/internal/template"
)

// Options hold for both templates.
type Options struct {
	// Parameters may hold some that a template does not declare.
	Parameters map[string]string
	// Assumed gives values to what only AWS could evaluate: see template.Inputs.
	Assumed map[string]string

	onAsk func(name string)
}

// OfTemplates plans the update of a stack that the old template has created. Its error is a mistake in a template.
func OfTemplates(ctx context.Context, old, next *template.Template, options Options) (*Plan, error) {
	unused := maps.Clone(options.Assumed)
	options.onAsk = func(name string) { delete(unused, name) }
	assumed := map[string]string{}
	for _, source := range []map[string]string{old.Environment, next.Environment, options.Assumed} {
		maps.Copy(assumed, source)
	}
	options.Assumed = assumed

	before, err := evaluate(ctx, old, options, nil)
	if err != nil {
		return nil, err
	}
	after, err := evaluate(ctx, next, options, before)
	if err != nil {
		return nil, err
	}
	p := newPlan()
	for _, path := range slices.Sorted(maps.Keys(after.resources)) {
		p.add(before.resources[path], after.resources[path], before, after)
	}
	for path, r := range before.resources {
		if after.resources[path] == nil {
			p.add(r, nil, before, after)
		}
	}
	p.noteUnused(options.Parameters, unused, slices.Concat(old.ParameterNames(), next.ParameterNames()))
	return p.finish(), nil
}

// noteUnused points out what may be misspelt.
func (p *Plan) noteUnused(parameters, assumed map[string]string, declared []string) {
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if !slices.Contains(declared, name) {
			p.Notes = append(p.Notes, fmt.Sprintf("neither template has the parameter %s.", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(assumed)) {
		p.Notes = append(p.Notes, fmt.Sprintf("nothing uses the value that is assumed for %s.", name))
	}
}

// add takes a resource as it is before and after the deployment. One of the two may be nil.
func (p *Plan) add(old, next *resource, before, after *deployment) {
	either, change := next, Update
	switch {
	case old == nil:
		change = Create
	case next == nil:
		either, change = old, Delete
	}
	var planned Resource
	switch {
	case old.hidesCommands() && next == nil && old.retention(after) == yes:
		return
	case old.hidesCommands() || next.hidesCommands():
		planned = unseen(change, "what is in it, which is not on this computer")
	case next.isCommand():
		planned = next.verdict.Resource
	case old.isCommand():
		planned = judgeRemoval(old, after)
	default:
		return
	}
	if old != nil && next != nil && old.kind != next.kind {
		p.Notes = append(p.Notes, either.path+" changes its type, which is planned as a replacement. "+
			"CloudFormation also wants a new logical name for it.")
		planned.Change, planned.Because = Replace, []string{"Type"}
	}
	for _, r := range []*resource{old, next} {
		if doubts := r.surroundings(before, after); len(doubts) > 0 {
			planned = planned.dependingOn(doubts...)
		}
	}
	p.Resources[either.path] = planned
}

// surroundings names what may make the resource other than its template says.
func (r *resource) surroundings(before, after *deployment) (doubts []string) {
	for ; r != nil; r = r.stack.parent {
		if macro := r.stack.outline.Macro(); macro != "" {
			doubts = append(doubts, "the macro "+macro)
		}
		outer := r.stack.parent
		if outer == nil {
			break
		}
		if before.resources[outer.path].hidesCommands() || after.resources[outer.path].hidesCommands() {
			doubts = append(doubts, "the other template of "+outer.path)
		}
	}
	return doubts
}
