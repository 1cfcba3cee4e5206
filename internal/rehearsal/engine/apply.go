package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/example/commandrunner/internal/template"
)

// A change takes a stack to a template, and remembers enough to take it back.
type change struct {
	*operation
	before  map[string]*Resource
	updated map[string]template.Value // the earlier properties of what was updated in place
	earlier deployed
}

func (op *operation) newChange() *change {
	return &change{operation: op, before: maps.Clone(op.live), updated: map[string]template.Value{}, earlier: op.deployed}
}

func (op *operation) create(ctx context.Context, t *template.Stack) {
	c := op.newChange()
	err := c.apply(ctx, t, "create")
	op.Failure = err
	switch {
	case err == nil:
		op.finish("CREATE_COMPLETE", "")
	case op.DoNothing || op.aborted:
		op.finish("CREATE_FAILED", err.Error())
	default:
		op.setStatus("ROLLBACK_IN_PROGRESS", err.Error())
		for _, r := range op.live {
			r.retained = retainedOnRollback(r)
		}
		op.conclude("ROLLBACK", op.removeAll())
	}
}

func (op *operation) update(ctx context.Context, t *template.Stack) {
	c := op.newChange()
	err := c.apply(ctx, t, "update")
	op.Failure = err
	switch {
	case err == nil:
		op.setStatus("UPDATE_COMPLETE_CLEANUP_IN_PROGRESS", "")
		c.retireRemoved()
		op.finish("UPDATE_COMPLETE", op.cleanUp())
	case op.aborted:
		op.finish("UPDATE_FAILED", err.Error())
	default:
		op.setStatus("UPDATE_ROLLBACK_IN_PROGRESS", err.Error())
		if err := c.rollBack(); err != nil {
			op.finish("UPDATE_ROLLBACK_FAILED", err.Error())
			return
		}
		op.setStatus("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", "")
		op.finish("UPDATE_ROLLBACK_COMPLETE", op.cleanUp())
	}
}

// apply creates or updates every resource of the template, then works out its outputs.
func (c *change) apply(ctx context.Context, t *template.Stack, verb string) error {
	failed := walk(ctx, c.Clock, inOrder(t, func(definition *template.Resource) error {
		err := c.applyOne(ctx, definition)
		if err != nil && !c.DoNothing {
			c.cancel()
		}
		return err
	}))
	if len(failed) > 0 {
		return failure(verb, failed)
	}
	if ctx.Err() != nil {
		return errors.New("the " + verb + " was cancelled")
	}
	return c.adopt(t)
}

func (c *change) applyOne(ctx context.Context, definition *template.Resource) error {
	old := c.live[definition.Name]
	next, err := c.resolve(definition)
	switch {
	case old == nil:
		c.live[next.Name] = next
		return next.perform("CREATE", "", func() error {
			if err != nil {
				return err
			}
			return next.create(ctx)
		})
	case err != nil:
		return old.perform("UPDATE", "", func() error { return err })
	case old.needsReplacing(next):
		old.retained = definition.UpdateReplacePolicy == "Retain"
		c.live[next.Name], c.strays = next, append(c.strays, old)
		const why = "Requested update requires the creation of a new physical resource; hence creating one."
		return next.perform("UPDATE", why, func() error { return next.create(ctx) })
	}
	old.definition = definition
	if old.Nested == nil && same(old.Properties, next.Properties) {
		return nil
	}
	c.updated[old.Name] = old.Properties
	if old.Nested != nil {
		return old.updateNested(ctx, next)
	}
	return old.update(ctx, next.Properties)
}

// resolve returns the resource that a definition asks for, even beside an error.
func (s *Stack) resolve(definition *template.Resource) (r *Resource, err error) {
	r = &Resource{Stack: s, Name: definition.Name, Type: definition.Type, behaviour: s.Types(definition.Type), definition: definition}
	r.Properties, err = definition.Properties(resolver{s})
	if err == nil && r.behaviour.Review != nil {
		err = r.behaviour.Review(r)
	}
	if err == nil && r.behaviour.Nest != nil {
		r.plan, err = r.behaviour.Nest(r)
	}
	if err == nil && r.behaviour.Validate != nil {
		err = r.behaviour.Validate(r.Properties)
	}
	return r, err
}

// adopt makes t the stack's template, if its outputs can be worked out.
func (s *Stack) adopt(t *template.Stack) error {
	next := deployed{template: t, Outputs: map[string]template.Value{}, exports: map[string]template.Value{}}
	for _, output := range t.Outputs {
		value, err := output.Value(resolver{s})
		export, badExport := output.Export(resolver{s}, value)
		if err := cmp.Or(err, badExport); err != nil {
			return fmt.Errorf("output %s: %w", output.Name, err)
		}
		// Only in a create is a clash certain: an update may move an export from one stack to another.
		if other := s.Root().exporter(export); other != nil && s.Root().template == nil {
			return template.Mistake{At: output.At, Message: fmt.Sprintf("%s has an export name that the nested stack %s uses too. Put AWS::StackName in it.", output.Name, other.Path())}
		}
		if next.Outputs[output.Name] = value; export != "" {
			next.exports[export] = value
		}
	}
	s.deployed = next
	return nil
}

// retireRemoved hands what the template no longer has to the clean-up.
func (c *change) retireRemoved() {
	for _, r := range c.resources() {
		if c.template.Resource(r.Name) == nil {
			r.retained = retainedOnDelete(r)
			c.strays = append(c.strays, r)
			delete(c.live, r.Name)
		} else if r.unfinished != nil {
			r.unfinished.retireRemoved()
		}
	}
}

// rollBack hands what was created to the clean-up, and repeats each update with the properties swapped.
func (c *change) rollBack() error {
	c.strays = nil
	for _, r := range c.resources() {
		if old := c.before[r.Name]; old != r {
			r.retained = old == nil && retainedOnRollback(r)
			c.strays = append(c.strays, r)
		}
	}
	c.live, c.deployed = c.before, c.earlier
	for name, r := range c.live {
		r.definition = c.template.Resource(name)
	}
	ctx := context.Background()
	return failure("update", walk(ctx, c.Clock, inOrder(c.template, func(definition *template.Resource) error {
		r := c.live[definition.Name]
		switch properties, updated := c.updated[r.Name]; {
		case !updated:
			return nil
		case r.Nested != nil:
			r.Properties = properties
			return r.perform("UPDATE", "", r.unfinished.rollBack)
		default:
			return r.update(ctx, properties)
		}
	})))
}

// failures is the reason that CloudFormation gives for a stack's status.
type failures struct {
	verb  string
	names []string
}

func (f failures) Error() string {
	return fmt.Sprintf("The following resource(s) failed to %s: [%s].", f.verb, strings.Join(f.names, ", "))
}

func failure(verb string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return failures{verb, names}
}
