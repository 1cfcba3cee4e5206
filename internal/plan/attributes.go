package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
)

// Ref is part of template.Resolver.
func (s *stack) Ref(name string) (template.Value, error) {
	r, err := s.resource(name)
	if err != nil {
		return template.Value{}, err
	}
	return r.id(), nil
}

// GetAtt is part of template.Resolver.
func (s *stack) GetAtt(name, attribute string) (template.Value, error) {
	r, err := s.resource(name)
	switch {
	case err != nil:
		return template.Value{}, err
	case r.nested == nil:
		return r.attribute(attribute), nil
	}
	value, exists := r.nested.outputs[attribute]
	if !exists {
		guess := spelling.DidYouMean(attribute, slices.Sorted(maps.Keys(r.nested.outputs)))
		return value, fmt.Errorf("the nested stack %s has no %s.%s", name, attribute, cmp.Or(guess, " Declare it."))
	}
	return value, nil
}

func (r *resource) id() template.Value {
	kind := template.ResourceID
	if r.isCommand() && (r.stack.earlier == nil || r.verdict.keepsID || r.verdict.isNew) {
		kind = template.RandomID
	}
	return r.term(kind, r.path, r.verdict.keepsID)
}

// term is the same in both deployments for a value that is sure to be kept.
func (r *resource) term(kind template.TermKind, name string, isKept bool) template.Value {
	if isKept {
		return template.Term(kind, name, beforeDeploy)
	}
	return template.Term(kind, name, r.stack.moment)
}

func (r *resource) attribute(name string) template.Value {
	term := func(isKept bool) template.Value { return r.term(template.AnyValue, r.path+"."+name, isKept) }
	switch v := r.verdict; {
	case !r.isCommand() || name == "StackName":
		return term(v.keepsID)
	case name == schema().Identifier:
		return r.id()
	case v.showsNothing:
		return template.Value{Kind: schema().Attributes[name]}
	case name == "ExitCode" && v.showsZero:
		return template.Text("0")
	case name == "ExitCode":
		return term(v.keepsExitCode)
	}
	old := r.predecessor()
	return term(old != nil && r.verdict.keepsOutput && template.Compare(old.query(name), r.query(name)) == template.Same)
}

// query returns the query that an attribute shows, or None.
func (r *resource) query(attribute string) template.Value {
	queries := r.Properties.Get("Queries")
	if queries.IsTerm() {
		return queries
	}
	return queries.Get(attribute)
}
