package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/example/commandrunner/internal/template"
)

// Type is the behaviour of a resource type. A function that is nil succeeds at once.
type Type struct {
	// Review sees a resource whose properties have just been worked out, and may change or refuse them.
	Review func(r *Resource) error
	// Nest returns the template of a resource that is a nested stack. If it gives one, the engine does all the rest.
	Nest func(r *Resource) (*template.Stack, error)
	// Validate checks properties before anything is done with them.
	Validate func(properties template.Value) error
	// CreateOnly names the properties whose change replaces the resource.
	CreateOnly []string
	// Create sets the resource's PhysicalID as soon as there may be something to delete.
	Create func(ctx context.Context, r *Resource) error
	Update func(ctx context.Context, r *Resource, previous template.Value) error
	Delete func(ctx context.Context, r *Resource) error
	// Ref serves Ref. Nil means the resource's PhysicalID, which is also what a nested stack gives.
	Ref func(r *Resource) template.Value
	// Attribute serves Fn::GetAtt. Nil means the resource's Attributes.
	Attribute func(r *Resource, name string) (template.Value, error)
}

// Resource is one physical resource. A replacement is another Resource of the same Name.
type Resource struct {
	Stack      *Stack
	Name, Type string
	Properties template.Value
	Status     string
	// Failure is why its last action failed, if it did.
	Failure error
	// Nested is the stack that the resource stands for, if it is a nested stack.
	Nested *Stack

	// The resource's Type sets these.
	PhysicalID string
	Attributes map[string]template.Value
	Message    string // goes with the event of a success

	behaviour  *Type
	definition *template.Resource
	retained   bool
	plan       *template.Stack // of a nested stack
	unfinished *change         // a nested stack's update, until its clean-up
}

// Definition returns the resource's place in its template.
func (r *Resource) Definition() *template.Resource { return r.definition }

func (r *Resource) setStatus(status, reason string) {
	r.Status = status
	r.Stack.emit(Event{Resource: r, Status: status, Reason: reason})
}

// perform surrounds work with the events of an action: CREATE, UPDATE or DELETE.
func (r *Resource) perform(action, reason string, work func() error) error {
	r.Message = ""
	r.setStatus(action+"_IN_PROGRESS", reason)
	err := work()
	r.Failure = err
	switch {
	case err == nil:
		r.setStatus(action+"_COMPLETE", r.Message)
	case !errors.Is(err, context.Canceled):
		r.setStatus(action+"_FAILED", err.Error())
	case action == "CREATE":
		r.setStatus("CREATE_FAILED", "Resource creation cancelled")
	default:
		r.setStatus(action+"_FAILED", "Resource update cancelled")
	}
	return err
}

func (r *Resource) create(ctx context.Context) error {
	if r.plan != nil {
		return r.createNested(ctx)
	}
	if r.behaviour.Create == nil {
		return nil
	}
	return r.behaviour.Create(ctx, r)
}

func (r *Resource) update(ctx context.Context, properties template.Value) error {
	previous := r.Properties
	r.Properties = properties
	return r.perform("UPDATE", "", func() error {
		if r.behaviour.Update == nil {
			return nil
		}
		return r.behaviour.Update(ctx, r, previous)
	})
}

func (r *Resource) delete() error {
	switch {
	case r.PhysicalID == "":
		r.setStatus("DELETE_COMPLETE", "")
		return nil
	case r.retained:
		r.setStatus("DELETE_SKIPPED", "")
		r.abandon()
		return nil
	}
	return r.perform("DELETE", "", func() error {
		if r.Nested != nil {
			return r.deleteNested()
		}
		if r.behaviour.Delete == nil {
			return nil
		}
		return r.behaviour.Delete(context.Background(), r)
	})
}

// abandon hands the resource to the root, which outlives a nested stack.
func (r *Resource) abandon() {
	root := r.Stack.Root()
	root.abandoned = append(root.abandoned, r)
}

// needsReplacing reports whether the resource can't become this one by an update.
func (r *Resource) needsReplacing(next *Resource) bool {
	return r.Type != next.Type || (r.plan == nil) != (next.plan == nil) || slices.ContainsFunc(r.behaviour.CreateOnly, func(name string) bool {
		return !same(r.Properties.Get(name), next.Properties.Get(name))
	})
}

func same(a, b template.Value) bool { return reflect.DeepEqual(a.Plain(), b.Plain()) }

// resolver serves Ref and Fn::GetAtt from a stack's resources.
type resolver struct{ *Stack }

func (s resolver) Ref(name string) (template.Value, error) {
	r := s.live[name]
	if r.behaviour.Ref != nil && r.Nested == nil {
		return r.behaviour.Ref(r), nil
	}
	return template.Text(r.PhysicalID), nil
}

func (s resolver) GetAtt(name, attribute string) (template.Value, error) {
	r := s.live[name]
	if r.Nested != nil {
		return r.nestedOutput(attribute)
	}
	if r.behaviour.Attribute != nil {
		return r.behaviour.Attribute(r, attribute)
	}
	value, ok := r.Attributes[attribute]
	if !ok {
		return value, fmt.Errorf("unable to retrieve the %s attribute of %s", attribute, name)
	}
	return value, nil
}

// IsCommand reports whether the resource is a CommandRunner.
func (r *Resource) IsCommand() bool { return template.OwnType.MatchString(r.Type) }

// UsesServer reports whether the resource is a CommandRunner that runs on an existing instance.
func (r *Resource) UsesServer() bool {
	return r.IsCommand() && (r.Properties.Get("InstanceId").Text != "" || r.Properties.Get("InstanceId").IsPending() || len(r.Properties.Get("InstanceTags").Fields) > 0)
}
