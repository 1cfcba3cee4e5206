package rehearsal

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
)

// types gives each resource its behaviour: that of a command, a nested stack or a placeholder.
// The rehearsal has one for its stack, and one for each preview.
type types struct {
	*Rehearsal
	commands     engine.Type
	placeholders *placeholder.Set
	isPreview    bool
}

func (t *types) of(name string) *engine.Type {
	if template.OwnType.MatchString(name) {
		commands := t.commands
		commands.Review = func(r *engine.Resource) error {
			if err := t.linter.Command(r); err != nil {
				return err
			}
			return t.sources.review(r, t.isPreview)
		}
		return &commands
	}
	behaviour := t.placeholders.Type(name)
	if template.NestedProperty[name] != "" {
		behaviour.Nest = t.nest
	}
	return behaviour
}

// nest binds the template of a nested stack. It returns nil for one that is to be a placeholder.
func (t *types) nest(r *engine.Resource) (*template.Stack, error) {
	property, outer := template.NestedProperty[r.Type], r.Definition().Template()
	address, at := r.Properties.Get(property), r.Definition().Where("Properties", property)
	path, local := outer.Locate(address.Text)
	switch {
	case address.IsPending():
		return t.postpone(r)
	case address.Text == "" || len(address.Unknowns()) > 0 || !local:
		t.journal.NoteAt(at, "the nested stack %s is a placeholder, so no command in it is rehearsed. To rehearse it, set %s to its template's path.", r.Path(), property)
		return nil, nil
	}
	inner, err := outer.Nested(path)
	if errors.Is(err, fs.ErrNotExist) && outer.Name == template.Stdin { // its folder may be another than this one
		t.journal.NoteAt(at, "the nested stack %s is a placeholder, because there is no %s here. To rehearse it, name the outer template's file.", r.Path(), path)
		return nil, nil
	}
	if err != nil {
		return nil, template.At(at, err)
	}
	inputs, parameters := t.inputs, r.Properties.Get("Parameters")
	if err := checkPassed(r, parameters, inner); err != nil {
		return nil, err
	}
	inputs.Path, inputs.Passed, inputs.StackName = r.Path()+"/", parameters, placeholder.GeneratedName(r)
	inputs.StackID = stackID(inputs)
	t.paths[inputs.StackID] = inputs.Path
	plan, err := t.bind(inner, inputs, r.Stack.Root())
	if err != nil && parameters.IsPending() {
		// Its conditions may depend on a command's output, so any of its resources may be created.
		if err := t.linter.Types(inner, func(string) bool { return true }); err != nil {
			return nil, err
		}
		return t.postpone(r)
	}
	return plan, err
}

// postpone leaves a nested stack out of a preview, because what is in it depends on a command's output.
func (t *types) postpone(r *engine.Resource) (*template.Stack, error) {
	t.placeholders.Postponed = append(t.placeholders.Postponed, r)
	return nil, nil
}

func checkPassed(r *engine.Resource, parameters template.Value, inner *template.Template) error {
	declared := inner.ParameterNames()
	for _, p := range parameters.Fields {
		at := r.Definition().Where("Properties", "Parameters", p.Name)
		if !slices.Contains(declared, p.Name) {
			return template.At(at, fmt.Errorf("%s has no parameter %s.%s", inner.Name, p.Name, spelling.DidYouMean(p.Name, declared)))
		}
		if p.Value.Kind != template.String {
			return template.At(at, fmt.Errorf("a nested stack's parameter must be a string, and %s is %v. Join a list with commas, using Fn::Join", p.Name, p.Value.Kind))
		}
	}
	return nil
}

// bind binds a template, outermost or nested, and says what its types and its text give away.
func (t *types) bind(source *template.Template, inputs template.Inputs, root *engine.Stack) (*template.Stack, error) {
	inputs.Export = root.Export
	plan, err := source.Bind(inputs)
	if err != nil {
		return nil, err
	}
	t.declared.add(plan, inputs.Path)
	for _, warning := range plan.Warnings {
		t.journal.NoteAt(warning.At, "%s", warning.Message)
	}
	for _, r := range plan.Resources {
		if strings.HasSuffix(r.Type, "::MODULE") {
			t.journal.NoteAt(r.Where("Type"), "the module %s is a placeholder, so no command in it is rehearsed.", r.Name)
		}
	}
	if err := t.linter.Types(plan.Template, func(name string) bool { return plan.Resource(name) != nil }); err != nil {
		return nil, err
	}
	return plan, nil
}
