package rehearsal

import (
	"errors"
	"slices"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/lint"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/template"
)

// A plan is a deployment in which no mistake was found.
type plan struct {
	stack *template.Stack
	// resources are those of the preview, nested ones too.
	resources []*engine.Resource
	// partial says that the preview had to leave a nested stack out.
	partial bool
	gaps    lint.Gaps
}

func (p plan) hasCommands() bool {
	return p.partial || slices.ContainsFunc(p.resources, (*engine.Resource).IsCommand)
}

// preview creates the deployment in a stack of its own, in which no command runs. That opens
// every nested stack, and gives every property its value, so mistakes and notes come before anything is run.
func (r *Rehearsal) preview(d Deployment) (plan, error) {
	clear(r.sources.read)
	t := &types{Rehearsal: r, isPreview: true, placeholders: placeholder.NewSet(&r.inputs, r.options.AWS != nil), commands: engine.Type{
		Ref: func(*engine.Resource) template.Value { return template.Pending(template.String) },
		Attribute: func(_ *engine.Resource, name string) (template.Value, error) {
			return template.Pending(schema().Attributes[name]), nil
		},
	}}
	stack := engine.New(engine.Config{Name: stackName, Clock: sim.New(), Types: t.of, DoNothing: true})
	defer stack.Clock.Close()
	inputs := r.inputs
	inputs.Parameters = d.Parameters
	bound, err := t.bind(d.Template, inputs, stack)
	if err != nil {
		return plan{}, err
	}
	stack.Create(bound)
	stack.Wait()
	if mistakes := mistakesOf(stack); len(mistakes) > 0 {
		return plan{}, mistakes
	}
	found := r.linter.Wiring(stack)
	// The real stack has exports of its own.
	bound, err = t.bind(d.Template, inputs, r.Engine)
	return plan{bound, stack.All(), len(t.placeholders.Postponed) > 0, found}, err
}

func mistakesOf(stack *engine.Stack) (mistakes template.Mistakes) {
	failures := []error{stack.Failure}
	for _, r := range stack.All() {
		failures = append(failures, r.Failure)
	}
	for _, failure := range failures {
		found, _ := errors.AsType[template.Mistakes](failure)
		if one, ok := errors.AsType[template.Mistake](failure); ok {
			found = append(found, one)
		}
		for _, mistake := range found {
			if !slices.Contains(mistakes, mistake) {
				mistakes = append(mistakes, mistake)
			}
		}
	}
	return mistakes
}
