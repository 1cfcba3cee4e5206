package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/example/commandrunner/internal/runner"
)

// checksPatience is how long a check that the run could do without may hold it up.
const checksPatience = 30 * time.Second

// check finds what would go wrong. It also serves an operation that runs nothing now, but sets up a DeleteCommand for later.
func (inv *invocation) check(ctx context.Context) (next, error) {
	checks := runner.Checks{
		Account: inv.request.Account, AllowedRoles: inv.policy.allowedRoles,
		RecordName: inv.records.Name(inv.state.ID), Overdue: inv.inStage() > checksPatience,
	}
	err := inv.api.Clock.Together(
		func() error { return inv.runner.Prepare(ctx, inv.run(), checks) },
		func() error { return inv.tryKey(ctx) },
		func() error { return inv.prepareBucket(ctx) },
	)
	if gone, ok := errors.AsType[runner.TargetGone](err); ok && inv.policy.skipIfGone {
		inv.state.Note = fmt.Sprintf("%s was skipped. %s", inv.state.Script, gone.Cause.What)
		return goTo(finishing), nil
	}
	if !inv.runs() {
		return goTo(storing), err
	}
	return goTo(starting), err
}

func (inv *invocation) prepareBucket(ctx context.Context) error {
	if !inv.runs() {
		return nil
	}
	return inv.bucket.Prepare(ctx)
}

func (inv *invocation) tryKey(ctx context.Context) error {
	if !inv.policy.keyToTry {
		return nil
	}
	return inv.records.TryKey(ctx, inv.state.ID, inv.state.Operation, inv.spec.Settings)
}

// start starts the run, unless a lost invocation already has.
func (inv *invocation) start(ctx context.Context) (next, error) {
	previous, err := inv.verb.announce(ctx)
	if err != nil {
		return next{}, err
	}
	run := inv.run()
	run.Previous = previous
	switch err := inv.runner.Start(ctx, run); {
	case errors.Is(err, runner.ErrOccupied):
		// By callback, which an overtaken operation never gets: the other run may be its successor's.
		return inv.clearThen(starting), nil
	case err != nil:
		return next{}, err
	}
	return inv.started(ctx), nil
}

func (inv *invocation) started(ctx context.Context) next {
	inv.state.Started = true
	if inv.detached() {
		return callBack(storing, 0, "Started %s %s.", inv.run().Script.Kind, inv.runner.Hints().Place)
	}
	return inv.keepAwaiting(ctx)
}

func (inv *invocation) keepAwaiting(ctx context.Context) next {
	return inv.poll(ctx, awaiting, "Running %s %s.", inv.run().Script.Kind, inv.runner.Hints().Place)
}

// await waits for the command to report, or for the runner to find that it never will.
func (inv *invocation) await(ctx context.Context) (next, error) {
	outcome, err := inv.runner.Observe(ctx, inv.run())
	switch {
	case errors.Is(err, runner.ErrNotYet):
		return inv.poll(ctx, starting, "%s is waiting for its turn %s.", inv.run().Script.Kind, inv.runner.Hints().Place), nil
	case err != nil:
		return next{}, err
	case outcome == nil:
		return inv.keepAwaiting(ctx), nil
	case outcome.Failure == nil || outcome.Effect == runner.Applied && !inv.policy.wantsOutput:
		inv.state.Result = &result{Output: outcome.Result.Output, Wrote: outcome.Result.Wrote, ExitCode: outcome.Result.ExitCode}
		inv.state.Warning = outcome.Warning
		return goTo(storing), nil
	case outcome.Retry:
		spent := inv.state.Token
		if err := inv.verb.renew(ctx); err != nil {
			return next{}, err
		}
		inv.state.Spent, inv.state.Then = spent, checking
		return callBack(clearing, outcome.RetryAfter, "Trying again: %s", outcome.Failure.What), nil
	case outcome.Effect == runner.Unknown:
		// A lost invocation may have stored the result, and then released the run itself.
		if stored, err := inv.verb.isStored(ctx); err != nil || stored {
			return goTo(releasing), err
		}
	}
	return inv.fail(outcome), nil
}

// store records the operation's success. Until it has, the runner holds the only evidence.
func (inv *invocation) store(ctx context.Context) (next, error) {
	if inv.state.Result == nil && inv.runs() && !inv.detached() { // it was too long to carry here
		if n, err := inv.await(ctx); err != nil || n.stage != storing {
			return n, err
		}
	}
	n, err := inv.verb.store(ctx)
	if err == nil {
		inv.state.Result = nil
	}
	return n, err
}
