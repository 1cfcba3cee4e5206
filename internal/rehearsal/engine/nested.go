package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
)

// A nested stack has no operations of its own: it takes part in those of the root. As in
// CloudFormation, its update cleans up only once every stack has succeeded, and is rolled back if any fails.

// Path is the resource's name, after those of the nested stacks that it is in: Inner/Name.
func (r *Resource) Path() string {
	if r.Stack.Parent == nil {
		return r.Name
	}
	return r.Stack.Parent.Path() + "/" + r.Name
}

// IsNested reports whether the resource is a nested stack, even before that is created.
func (r *Resource) IsNested() bool { return r.plan != nil }

// Root returns the outermost stack.
func (s *Stack) Root() *Stack {
	if s.Parent == nil {
		return s
	}
	return s.Parent.Stack.Root()
}

// All lists the resources that the stack and its nested stacks have now.
func (s *Stack) All() (all []*Resource) {
	for _, r := range s.resources() {
		if all = append(all, r); r.Nested != nil {
			all = append(all, r.Nested.All()...)
		}
	}
	return all
}

// Export finds what one of the nested stacks has exported under this name.
func (s *Stack) Export(name string) (template.Value, bool) {
	if r := s.exporter(name); r != nil {
		return r.Nested.exports[name], true
	}
	return template.Value{}, false
}

// exporter returns the nested stack that exports a name, or nil.
func (s *Stack) exporter(name string) *Resource {
	for _, r := range s.All() {
		if r.Nested != nil && r.Nested.exports[name].Kind != template.None {
			return r
		}
	}
	return nil
}

func (r *Resource) createNested(ctx context.Context) error {
	config := r.Stack.Config
	config.Name, config.ID = r.plan.Identity()
	r.Nested, r.PhysicalID = New(config), config.ID
	r.Nested.Parent = r
	_, err := r.applyNested(ctx, "create")
	return err
}

// updateNested runs even if the properties are the same, since the file that they name may not be.
func (r *Resource) updateNested(ctx context.Context, next *Resource) error {
	r.Properties, r.plan = next.Properties, next.plan
	return r.perform("UPDATE", "", func() (err error) {
		r.unfinished, err = r.applyNested(ctx, "update")
		return err
	})
}

func (r *Resource) applyNested(ctx context.Context, verb string) (*change, error) {
	inner, cancel := r.Stack.Clock.WithCancel(ctx)
	defer cancel()
	c := (&operation{Stack: r.Nested, cancel: cancel}).newChange()
	switch err := c.apply(inner, r.plan, verb); {
	case err == nil:
		return c, nil
	case ctx.Err() != nil:
		return c, ctx.Err()
	default:
		return c, r.nestedFailure(verb, err)
	}
}

func (r *Resource) deleteNested() error {
	for _, inner := range r.Nested.live {
		inner.retained = retainedOnDelete(inner)
		if strings.Contains(r.Stack.Root().Status, "ROLLBACK") {
			inner.retained = retainedOnRollback(inner)
		}
	}
	if err := r.Nested.removeAll(); err != nil {
		return r.nestedFailure("delete", err)
	}
	return nil
}

func (r *Resource) nestedFailure(verb string, err error) error {
	return fmt.Errorf("the nested stack was not successfully %sd: %w", verb, err)
}

func (r *Resource) nestedOutput(attribute string) (template.Value, error) {
	name, isOutput := strings.CutPrefix(attribute, "Outputs.")
	if value, exists := r.Nested.Outputs[name]; exists && isOutput {
		return value, nil
	}
	var known []string
	for name := range r.Nested.Outputs {
		known = append(known, "Outputs."+name)
	}
	if !isOutput {
		attribute = "Outputs." + attribute
	}
	return template.Value{}, fmt.Errorf("the nested stack %s has no such output as %s.%s", r.Name, name, spelling.DidYouMean(attribute, known))
}
