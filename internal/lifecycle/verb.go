package lifecycle

import (
	"cmp"
	"context"

	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// verb is all that differs between CREATE, UPDATE and DELETE. The stages are the same for all three.
type verb interface {
	// begin sets the invocation's policy, and its spec if the request has that.
	begin()
	// loadSpec sets the spec if it takes the record to know it.
	loadSpec(context.Context) error
	// plan is the first stage. It decides whether a command runs, and which.
	plan(context.Context) (next, error)
	// store records that the operation's command has succeeded, or that it had none to run.
	store(context.Context, *record.Record) (next, error)
	// isStored reports whether a lost invocation has already done that.
	isStored(*record.Record) bool
	// abandon records what is known of a run whose operation is failing.
	abandon(context.Context, *record.Record) error
	// finish gives the operation's last answer.
	finish(context.Context) (next, error)
}

// policy is how an operation treats its run.
type policy struct {
	// detach returns once the run has started.
	detach bool
	// awaitRelease returns only once the run's traces are gone, or are slow to go. mustRelease waits even then.
	awaitRelease, mustRelease bool
	// wantsOutput fails the operation if the command's output is refused.
	wantsOutput bool
	// skipIfGone runs nothing, and succeeds, if the existing instance is no more.
	skipIfGone bool
}

func (inv *invocation) verbOf(action spec.Action) verb {
	switch action {
	case spec.Create:
		return create{deploy{inv}}
	case spec.Update:
		return update{deploy{inv}}
	}
	return remove{inv}
}

// run is the operation's run, without its previous output.
func (inv *invocation) run() runner.Run {
	run := inv.runOf(*cmp.Or(inv.undone, &inv.spec), inv.state.Script)
	run.Token, run.Since, run.Detached = inv.state.Token, inv.state.Since, inv.detached()
	run.Offered, run.Rollback = !inv.state.Inherited, inv.state.isRollback()
	run.Lenient = inv.state.isLenient() && inv.undone == nil
	return run
}

func (inv *invocation) runOf(s spec.Spec, script spec.ScriptKind) runner.Run {
	return runner.Run{
		Origin: runner.Origin{ID: inv.state.ID, Account: inv.request.Account, Region: inv.api.Region, StackID: inv.parent(), LogicalID: inv.request.LogicalID},
		Action: inv.action, Script: s.Script(script), Spec: s,
	}
}

// choose commits the operation to one run. It takes effect with the next callback.
func (inv *invocation) choose(script spec.ScriptKind, token string) {
	inv.state.Script, inv.state.Token, inv.state.Since, inv.state.Started = script, token, inv.now(), false
}

func (inv *invocation) newToken() string {
	if inv.action == spec.Delete {
		return runner.DeletePrefix + inv.mint()
	}
	return inv.mint()
}

func (inv *invocation) runs() bool { return inv.state.Token != "" }

// detached is never true of RollbackCommand, whose failure must stop the rollback.
func (inv *invocation) detached() bool {
	return inv.policy.detach && inv.runs() && inv.state.Script != spec.RollbackCommand
}
