// Package engine is CloudFormation's part in a rehearsal: it takes the resources
// of a stack, parent or child, through create, update, rollback and delete.
//
// It differs from CloudFormation in that a clean-up tries each deletion once, not
// three times; attributes are read once after each create or update; and a rollback
// or a delete waits for invocations in flight, where CloudFormation may overlap them.
package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/template"
)

// UserInitiated is the reason of the event that starts an operation.
const UserInitiated = "User Initiated"

// Config describes a stack.
type Config struct {
	Name, ID string
	Clock    *sim.Clock
	// Types returns the behaviour of a resource type.
	Types func(name string) *Type
	// Overhead returns how long the start or the end of an operation takes. Nil means no time.
	Overhead func() time.Duration
	// DoNothing is OnFailure=DO_NOTHING: a failure in a create cancels nothing and rolls nothing back.
	DoNothing bool
	// OnEvent, if set, hears of every change of status.
	OnEvent func(Event)
}

// Event is a change of status.
type Event struct {
	Resource       *Resource // nil for the stack itself
	Status, Reason string
}

// Stack is a set of resources made from a template. Create, Update and Delete
// return at once, as CloudFormation's do; Wait waits for the outcome.
type Stack struct {
	Config
	Status, Reason string
	// Failure is why the last create or update failed, if it did.
	Failure error
	// Parent is the resource that stands for a nested stack, and otherwise nil.
	Parent *Resource
	deployed

	live      map[string]*Resource
	strays    []*Resource // replaced or rolled back, and waiting for the clean-up
	abandoned []*Resource // retained, or given up on by a clean-up
	current   *operation
}

// deployed is what the last create or update that succeeded has left.
type deployed struct {
	Outputs  map[string]template.Value
	template *template.Stack
	exports  map[string]template.Value
}

// An operation is one create, update or delete, with its rollback and clean-up.
type operation struct {
	*Stack
	cancel  context.CancelFunc
	done    *sim.Flag
	aborted bool
}

// New returns a stack that has no resources yet.
func New(config Config) *Stack {
	return &Stack{Config: config, live: map[string]*Resource{}}
}

// Create starts to create the template's resources.
func (s *Stack) Create(t *template.Stack) {
	s.start("CREATE_IN_PROGRESS", func(ctx context.Context, op *operation) { op.create(ctx, t) })
}

// CanUpdate reports whether the stack's status allows an update.
func (s *Stack) CanUpdate() bool {
	return slices.Contains([]string{"CREATE_COMPLETE", "UPDATE_COMPLETE", "UPDATE_ROLLBACK_COMPLETE"}, s.Status)
}

// Update starts to bring the stack in line with another template. See CanUpdate.
func (s *Stack) Update(t *template.Stack) {
	s.start("UPDATE_IN_PROGRESS", func(ctx context.Context, op *operation) { op.update(ctx, t) })
}

// Delete starts to delete the stack, all but the resources named. It interrupts
// a create or an update, and takes up a failed delete where that left off.
func (s *Stack) Delete(retain ...string) {
	s.Abort()
	s.start("DELETE_IN_PROGRESS", func(_ context.Context, op *operation) { op.delete(retain) })
}

// Abort stops a create or an update without a rollback, which leaves the stack fit only
// for Delete. A handler's invocation in flight runs to its end, but gets no callback.
func (s *Stack) Abort() {
	if s.current != nil {
		s.current.aborted = true
		s.current.cancel()
	}
}

// Wait returns the stack's status once no operation is under way.
func (s *Stack) Wait() string {
	for s.current != nil && !s.current.done.IsSet() {
		if s.current.done.Wait(context.Background()) != nil {
			break
		}
	}
	return s.Status
}

// Resource returns the resource that a logical name, or a Path, stands for now, or nil.
func (s *Stack) Resource(path string) *Resource {
	name, rest, nested := strings.Cut(path, "/")
	switch r := s.live[name]; {
	case !nested:
		return r
	case r != nil && r.Nested != nil:
		return r.Nested.Resource(rest)
	default:
		return nil
	}
}

// Remaining lists the resources that were made and have not been deleted, those of nested stacks too.
func (s *Stack) Remaining() []*Resource {
	all := slices.Concat(s.resources(), s.strays, s.abandoned)
	for _, r := range all {
		if r.Nested != nil {
			all = append(all, r.Nested.Remaining()...)
		}
	}
	return slices.DeleteFunc(all, func(r *Resource) bool { return r.PhysicalID == "" })
}

func (s *Stack) resources() []*Resource {
	return slices.SortedFunc(maps.Values(s.live), func(a, b *Resource) int { return cmp.Compare(a.Name, b.Name) })
}

func (s *Stack) start(status string, run func(context.Context, *operation)) {
	ctx, cancel := s.Clock.WithCancel(context.Background())
	previous, op := s.current, &operation{Stack: s, cancel: cancel}
	s.current = op
	op.setStatus(status, UserInitiated)
	op.done = s.Clock.Go(func() {
		defer cancel()
		if previous != nil && previous.done.Wait(context.Background()) != nil {
			return
		}
		op.pause()
		run(ctx, op)
	})
}

// finish ends the operation with a final status.
func (op *operation) finish(status, reason string) {
	if op.current == op {
		op.pause()
		op.setStatus(status, reason)
	}
}

// setStatus does nothing for an operation that a delete has overtaken.
func (op *operation) setStatus(status, reason string) {
	if op.current == op {
		op.Status, op.Reason = status, reason
		op.emit(Event{Status: status, Reason: reason})
	}
}

func (s *Stack) pause() {
	if s.Overhead != nil {
		_ = s.Clock.Sleep(context.Background(), s.Overhead()) // fails only once the clock is closed
	}
}

func (s *Stack) emit(event Event) {
	if s.OnEvent != nil {
		s.OnEvent(event)
	}
}
