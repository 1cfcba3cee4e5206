package account

import (
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// witness shows the user's stacks to handlers, which ask who made a role, and whether an update is a rollback.
// A nested stack has no operations of its own in the engine, so it shares its root's status.
func (e *Embedded) witness(event engine.Event) {
	root := e.Engine
	if r := event.Resource; r != nil {
		if e.Cloud.Stack(r.Stack.ID) == nil {
			e.Cloud.Witness(userStack(r.Stack), cloud.StackEvent{Status: "CREATE_IN_PROGRESS"})
		}
		e.Cloud.Witness(userStack(r.Stack), cloud.StackEvent{LogicalID: r.Name, Type: r.Type, PhysicalID: r.PhysicalID, Status: event.Status})
		return
	}
	e.Cloud.Witness(userStack(root), cloud.StackEvent{Status: event.Status})
	for _, r := range root.All() {
		if r.Nested != nil {
			e.Cloud.Witness(userStack(r.Nested), cloud.StackEvent{Status: event.Status})
		}
	}
}

func userStack(s *engine.Stack) cloud.UserStack {
	if s.Parent == nil {
		return cloud.UserStack{Name: s.Name, ID: s.ID}
	}
	return cloud.UserStack{Name: s.Name, ID: s.ID, RootID: s.Root().ID}
}
