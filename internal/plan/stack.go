package plan

import (
	"context"
	"fmt"
	"strings"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/setting"
	"github.com/example/commandrunner/internal/template"
)

// A deployment is one of the two templates, with its nested ones.
type deployment struct {
	ctx    context.Context
	moment string
	inputs template.Inputs
	// earlier is the deployment that this one updates, or nil.
	earlier *deployment
	// resources has those that have been evaluated, by path.
	resources map[string]*resource
	keys      map[string]string // of the local files and folders that have been read
}

// A stack is a template of a deployment. It answers for its resources with terms, and evaluates each when first asked.
type stack struct {
	*deployment
	outline *template.Outline
	parent  *resource // nil unless it is nested
	outputs map[string]template.Value
}

// A resource is one of a stack's, of any type.
type resource struct {
	template.Definition
	path, kind string
	stack      *stack
	// nested is the stack that it stands for, if its template could be read.
	nested      *stack
	isEvaluated bool
	// verdict says, for any type but CommandRunner, only whether the id is kept.
	verdict verdict
}

func (r *resource) isCommand() bool { return r != nil && template.OwnType.MatchString(r.kind) }

// predecessor returns the resource of this name in the earlier deployment, or nil.
func (r *resource) predecessor() *resource {
	if r.stack.earlier == nil {
		return nil
	}
	return r.stack.earlier.resources[r.path]
}

// hidesCommands is true of what may hold resources that can't be seen.
func (r *resource) hidesCommands() bool {
	if r == nil || r.nested != nil {
		return false
	}
	return template.NestedProperty[r.kind] != "" || r.kind == "" || strings.HasSuffix(r.kind, "::MODULE")
}

func evaluate(ctx context.Context, t *template.Template, options Options, earlier *deployment) (*deployment, error) {
	d := &deployment{ctx: ctx, moment: beforeDeploy, earlier: earlier}
	d.resources, d.keys = map[string]*resource{}, map[string]string{}
	if earlier != nil {
		d.moment = afterDeploy
	}
	d.inputs = template.Inputs{Assumed: options.Assumed, Attributes: attributesOf}
	d.inputs.OnAsk, d.inputs.HowToGive = options.onAsk, setting.Flags.Value
	if region := options.Assumed["AWS::Region"]; region != "" {
		d.inputs.Partition = awsapi.Partition(region)
	}
	inputs := d.inputs
	inputs.Parameters = options.Parameters
	_, err := d.open(t, inputs, nil)
	return d, err
}

func attributesOf(resourceType string) map[string]template.Kind {
	if template.OwnType.MatchString(resourceType) {
		return schema().Attributes
	}
	return nil
}

// open binds a template, and evaluates its resources.
func (d *deployment) open(t *template.Template, inputs template.Inputs, parent *resource) (*stack, error) {
	outline, err := t.Outline(inputs, d.moment)
	if err != nil {
		return nil, err
	}
	s := &stack{deployment: d, outline: outline, parent: parent, outputs: map[string]template.Value{}}
	for _, declared := range outline.Resources {
		if _, err := s.resource(declared.Name); err != nil {
			return nil, err
		}
	}
	for _, output := range outline.Outputs {
		s.outputs["Outputs."+output.Name], err = outline.OutputValue(output, s)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *stack) resource(name string) (*resource, error) {
	path := name
	if s.parent != nil {
		path = s.parent.path + "/" + name
	}
	if r := s.resources[path]; r != nil && r.isEvaluated {
		return r, nil
	} else if r != nil { // Outline finds every other cycle
		return nil, fmt.Errorf("%s may depend on itself, by a condition that can't be decided", path)
	}
	declared := s.outline.Resource(name)
	r := &resource{path: path, kind: declared.Type, stack: s}
	s.resources[path] = r
	if err := s.define(r, declared); err != nil {
		delete(s.resources, path) // whoever asked may go on without it
		return nil, err
	}
	r.verdict = judge(r.predecessor(), r)
	r.isEvaluated = true
	return r, nil
}

func (s *stack) define(r *resource, declared *template.Resource) (err error) {
	r.Definition, err = s.outline.Define(declared, s)
	if err != nil {
		return err
	}
	if s.parent != nil {
		r.Condition = template.Concatenate(s.parent.Condition, r.Condition)
	}
	if template.NestedProperty[r.kind] != "" {
		return s.nest(r, declared)
	}
	return s.readLocalFiles(r, declared)
}

// nest opens the template of a nested stack, if that is on this computer.
func (s *stack) nest(r *resource, declared *template.Resource) error {
	property := template.NestedProperty[r.kind]
	address, parameters := r.Properties.Get(property), r.Properties.Get("Parameters")
	path, isLocal := declared.Template().Locate(address.Text)
	if address.Text == "" || !isLocal || template.Text(path).HasTerm() || parameters.IsTerm() {
		return nil
	}
	inner, err := declared.Template().Nested(path)
	if err != nil {
		return template.At(declared.Where("Properties", property), err)
	}
	inputs := s.inputs
	inputs.Path = r.path + "/"
	inputs.Passed = references{s.inputs}.at(parameters, s.moment, s.moment)
	r.nested, err = s.open(inner, inputs, r)
	return err
}
